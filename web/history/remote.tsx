import { CloudUpload, RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { PERMISSIONS } from "../../core/access/permissions.ts";
import type { RemoteView, Synced } from "../../core/operations/remotes.ts";
import { useAccess } from "../../sdk/react/access.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import {
  ActionButton,
  DialogButton,
  Empty,
  Facts,
  Loaded,
  Note,
  Section,
  TextField,
  Time,
  type Tone,
  textOf,
} from "../../sdk/react/kit/index.ts";
import { useCall, useOperation } from "../../sdk/react/operations.ts";
import { Who } from "../../sdk/react/who.tsx";
import { Page } from "../shell/page.tsx";
import { tabsOf } from "./places.ts";

const OUTCOMES: Record<Synced["outcome"], [Tone, string]> = {
  up_to_date: ["success", "Both sides were the same."],
  pushed: ["success", "Main was sent to the remote."],
  fast_forwarded: ["success", "The remote's new commits came to main."],
  merged: ["success", "Both sides had changed. They were merged, and the result was sent."],
  ahead: ["accent", "Main has commits that the remote lacks. Send them there in a pull request."],
  diverged: ["warning", "Both sides have changed, so nothing was done. Merge the two with git."],
  rescued: [
    "warning",
    "The two sides conflict, so main was sent to a branch there. Merge that with a merge commit, and sync again.",
  ],
};

function LastSync({ lastSync }: Pick<RemoteView, "lastSync">): ReactNode {
  if (!lastSync) return <Note>It has not been synced yet.</Note>;
  const { at, result, error } = lastSync;
  const [tone, words] = result ? OUTCOMES[result.outcome] : (["danger", `It failed. ${error?.message}`] as const);
  return (
    <Note tone={tone}>
      Last sync: <Time at={at} />. {words}
      {result?.rescueBranch && `\nThe branch: ${result.rescueBranch}`}
      {Boolean(result?.conflicts?.length) && `\nIn conflict: ${result?.conflicts?.join(", ")}`}
      {result?.deploy && `\n${result.deploy}`}
    </Note>
  );
}

function LinkDialog({ remote }: { remote?: RemoteView }): ReactNode {
  const call = useCall();
  const link = (fields: FormData): Promise<unknown> =>
    call("remote.link", {
      url: textOf(fields, "url").trim(),
      connection: textOf(fields, "connection").trim() || undefined,
    });
  return (
    <DialogButton
      button={remote ? { children: "Link again" } : { tone: "primary", children: "Link a repository" }}
      title="Link a repository"
      submitLabel="Link"
      onSubmit={link}
    >
      <TextField
        name="url"
        type="url"
        label="Repository URL"
        placeholder="https://github.com/acme/shop.git"
        required
        defaultValue={remote?.url}
        readOnly={Boolean(remote)}
      />
      <TextField
        name="connection"
        label="Connection"
        defaultValue={remote?.connection}
        hint="The name of one in the project's settings. Only reading a public repository needs none."
      />
      <Note tone="warning">
        An empty repository is kept level with main, using your access. Whoever can write to its default branch can then
        change this project's roles and deploy it, so protect that branch.
      </Note>
    </DialogButton>
  );
}

function Linked({ remote, canLink }: { remote: RemoteView; canLink: boolean }): ReactNode {
  const call = useCall();
  const { url, connection, origin, defaultBranch, linkedBy, lastSync, nextSyncAt } = remote;
  const { can, connections = [] } = useAccess();
  const holdsConnection = !connection || connections === "*" || connections.includes(connection);
  const actions = (
    <>
      {canLink && <LinkDialog remote={remote} />}
      {canLink && (
        <DialogButton
          button={{ children: "Unlink" }}
          title="Unlink the repository?"
          submitLabel="Unlink"
          isDangerous
          onSubmit={() => call("remote.unlink", {})}
        >
          <p>
            Syncing stops. No file changes, here or there.
            {origin === "created" && " If you link it again, main is no longer sent there."}
          </p>
        </DialogButton>
      )}
      {can("program:write") && holdsConnection && (
        <ActionButton tone="primary" icon={RefreshCw} action={() => call("remote.sync", {})}>
          Sync now
        </ActionButton>
      )}
    </>
  );
  const description =
    origin === "created"
      ? "Main is sent there whenever it changes. Commits that are made there come with the next sync."
      : "A sync brings its new commits to main. Main is never sent there.";
  return (
    <Section title="Linked repository" description={description} actions={actions}>
      <div className="fw-card">
        <Facts
          facts={{
            URL: url,
            "Its main branch": defaultBranch,
            Connection: connection,
            "Linked by": <Who id={linkedBy} />,
            "Next sync": nextSyncAt && <Time at={nextSyncAt} />,
          }}
        />
      </div>
      <LastSync lastSync={lastSync} />
    </Section>
  );
}

export function Remote(): ReactNode {
  const canLink = PERMISSIONS.every(useAccess().can);
  return (
    <Page title="History" tabs={tabsOf(useProjectId())}>
      <Loaded query={useOperation("remote.status", {})}>
        {({ remote }) =>
          remote ? (
            <Linked remote={remote} canLink={canLink} />
          ) : (
            <Empty icon={CloudUpload} title="No repository is linked" action={canLink && <LinkDialog />}>
              Keep these files in step with a repository on GitHub or another code host.
              {!canLink && " An owner can link one."}
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
