// What can be done to one connection, whoever owns it.
import { Share2 } from "lucide-react";
import { type ReactNode, use } from "react";
import type { ConnectionView } from "../../../core/operations/connections.ts";
import { ProjectContext } from "../../../sdk/react/context.ts";
import { ActionButton, Checkbox, DialogButton } from "../../../sdk/react/kit/index.ts";
import { useCall, useList } from "../../../sdk/react/operations.ts";
import { ChangeButton } from "../changing.tsx";
import { chosenOf } from "../fields.ts";
import { RemoveButton } from "../listing.tsx";
import { authorize, type ConnectionGroup } from "./authorize.tsx";
import { ConnectionFields, changeOf } from "./form.tsx";

function ProjectChoices({ sharedIds }: { sharedIds: string[] }): ReactNode {
  const projects = useList("projects.list", {}, { loadsAll: true }).data ?? [];
  return (
    <fieldset className="fw-stack settings-choices">
      <legend>Only these projects can use it</legend>
      {projects.map(({ id, name }) => (
        <div key={id}>
          <input type="hidden" name="shown" value={id} />
          <Checkbox name="projects" value={id} label={name} defaultChecked={sharedIds.includes(id)} />
        </div>
      ))}
    </fieldset>
  );
}

function ShareButton({ name, projects = [] }: ConnectionView): ReactNode {
  const call = useCall();
  function share(fields: FormData): Promise<unknown> {
    const [shown, chosen] = [chosenOf(fields, "shown"), chosenOf(fields, "projects")];
    const remove = projects.filter((id) => shown.includes(id) && !chosen.includes(id));
    return call("organizationConnections.share", { name, add: chosen.filter((id) => !projects.includes(id)), remove });
  }
  return (
    <DialogButton
      button={{ tone: "quiet", isSmall: true, icon: Share2, label: `Share ${name}` }}
      title={`Share ${name}`}
      submitLabel="Save"
      onSubmit={share}
    >
      <ProjectChoices sharedIds={projects} />
    </DialogButton>
  );
}

export function ConnectionActions({
  group,
  connection,
}: {
  group: ConnectionGroup;
  connection: ConnectionView;
}): ReactNode {
  const call = useCall();
  const projectId = use(ProjectContext);
  const { name, status, problem = "" } = connection;
  const needsSignIn = status === "expired" || /authorize/i.test(problem);
  return (
    <>
      {needsSignIn && (
        <ActionButton isSmall action={() => authorize(call, group, projectId, name)}>
          Sign in
        </ActionButton>
      )}
      {group === "organizationConnections" && <ShareButton {...connection} />}
      <ChangeButton
        title={`Change ${name}`}
        isWide
        load={async () => (await call(`${group}.get`, { name })).settings}
        onSubmit={async (fields, before) => call(`${group}.set`, changeOf(fields, name, before))}
      >
        {(before) => <ConnectionFields settings={before} isOwn={group === "ownConnections"} />}
      </ChangeButton>
      <RemoveButton name={name} onRemove={() => call(`${group}.delete`, { name })}>
        Its credential is deleted, and workflows and agents that call it fail.
      </RemoveButton>
    </>
  );
}
