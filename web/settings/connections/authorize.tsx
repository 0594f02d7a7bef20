// OAuth for a connection. The tab leaves for the provider, and finishes only what it began itself.
import { type ReactNode, useEffect, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { CONNECTION_CALLBACK_PATH } from "../../../core/console-paths.ts";
import { Copyable, ErrorNote, LinkButton, Loading, useToast } from "../../../sdk/react/kit/index.ts";
import { type Call, useAction, useCall } from "../../../sdk/react/operations.ts";
import { Page } from "../../shell/page.tsx";

export type ConnectionGroup = "connections" | "ownConnections" | "organizationConnections";

interface Begun {
  group: ConnectionGroup;
  projectId?: string;
  state: string | null;
  returnPath: string;
}

const KEY = "foldwork.authorization";

export async function authorize(
  call: Call,
  group: ConnectionGroup,
  projectId: string | undefined,
  name: string,
): Promise<void> {
  const url = new URL((await call(`${group}.authorize`, { name })).url);
  if (!/^https?:$/.test(url.protocol)) throw new Error("The connection's sign-in address is no web address.");
  const begun: Begun = { group, projectId, state: url.searchParams.get("state"), returnPath: location.pathname };
  sessionStorage.setItem(KEY, JSON.stringify(begun));
  location.assign(url);
}

function findBegun(): Begun | undefined {
  const begun: Begun | null = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  return begun?.state === new URLSearchParams(location.search).get("state") ? begun : undefined;
}

export function Authorized(): ReactNode {
  const call = useCall();
  const toast = useToast();
  const [begun] = useState(findBegun);
  const url = location.origin + CONNECTION_CALLBACK_PATH + location.search;
  const { mutate, error } = useAction(async ({ group, projectId, returnPath }: Begun) => {
    sessionStorage.removeItem(KEY);
    const { name } = await call(`${group}.finishAuthorizing`, { projectId, url });
    toast(`${name} is connected.`);
    navigate(returnPath, { replace: true });
  });
  useEffect(() => {
    if (begun) mutate(begun);
  }, [begun, mutate]);
  return (
    <Page
      title="Connecting"
      layout="narrow"
      actions={begun && error && <LinkButton to={begun.returnPath}>Back to the connections</LinkButton>}
    >
      {begun ? (
        error ? (
          <ErrorNote error={error} />
        ) : (
          <Loading />
        )
      ) : (
        <div className="fw-stack">
          <p>
            To finish, copy this address into the command or the form in which you began connecting. If you did not
            begin this yourself, close the page, and give the address to nobody.
          </p>
          <Copyable text={url} label="Copy the address" />
        </div>
      )}
    </Page>
  );
}
