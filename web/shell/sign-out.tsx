// What was typed and not sent is in the browser's storage, where the next person at it could read it.
import { type ReactNode, useState } from "react";
import { FormDialog } from "../../sdk/react/kit/index.ts";

/** A file's edits, and a chat's drafts and unsent messages. */
const TYPED_KEY = /^foldwork\.(unsaved\.|\d+\.(draft|outbox)\.)/;
/** Those, a document's edits, and all else that chats keep, such as trusted hosts. */
const PERSONAL_KEY = /^foldwork\.(unsaved\.|document |\d+\.)/;

export const SIGN_OUT_FORM = "sign-out";

const hasTyped = (): boolean =>
  Object.keys(localStorage).some((key) => TYPED_KEY.test(key)) ||
  Object.keys(sessionStorage).some((key) => PERSONAL_KEY.test(key));

function signOut(form: HTMLFormElement): void {
  for (const storage of [localStorage, sessionStorage])
    for (const key of Object.keys(storage)) if (PERSONAL_KEY.test(key)) storage.removeItem(key);
  form.submit();
}

/** Its button names it by `form`, so that the dialog outlasts the menu that the button is in. */
export function SignOutForm(): ReactNode {
  const [asking, setAsking] = useState<HTMLFormElement>();
  return (
    <>
      <form
        id={SIGN_OUT_FORM}
        method="post"
        action="/sign-out"
        hidden
        onSubmit={(event) => {
          event.preventDefault();
          (hasTyped() ? setAsking : signOut)(event.currentTarget);
        }}
      />
      {asking && (
        <FormDialog
          title="Sign out, and drop what you typed?"
          submitLabel="Drop it and sign out"
          isDangerous
          onSubmit={async () => signOut(asking)}
          onClose={() => setAsking(undefined)}
        >
          <p>
            This browser holds a message that is not sent, or an edit that is not saved. Signing out removes it, so that
            the next person here cannot read it.
          </p>
        </FormDialog>
      )}
    </>
  );
}
