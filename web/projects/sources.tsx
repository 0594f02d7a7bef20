// Where a project's first files come from.
import "./projects.css";
import { type ReactNode, useState } from "react";
import { Checkbox, TextField, textOf } from "../../sdk/react/kit/index.ts";
import type { Call } from "../../sdk/react/operations.ts";

const STARTER_SECRET = "ORDERS_WEBHOOK_SECRET";

const SOURCES = [
  ["starter", "The starter", "A tool and a webhook, deployed and ready to run."],
  ["url", "A git repository", "Import it from GitHub or another code host, with its history."],
  ["bundle", "A bundle file", "Upload what git bundle made of a repository."],
  ["empty", "Nothing", "Write the first file here, push with git, or ask an agent."],
] as const;

export function SourceFields({ offersNothing }: { offersNothing: boolean }): ReactNode {
  const [source, setSource] = useState<string>("starter");
  return (
    <>
      <fieldset className="project-sources">
        <legend>Begin with</legend>
        {SOURCES.filter(([value]) => offersNothing || value !== "empty").map(([value, label, hint]) => (
          <Checkbox
            key={value}
            type="radio"
            name="source"
            {...{ value, label, hint }}
            checked={value === source}
            onChange={() => setSource(value)}
          />
        ))}
      </fieldset>
      {source === "url" && (
        <>
          <TextField
            name="url"
            type="url"
            label="Repository URL"
            placeholder="https://github.com/acme/shop.git"
            required
          />
          <TextField
            name="connection"
            label="Connection, for a private repository"
            hint="The name of a connection with access to it. Add one in the project's settings, and import from its overview."
          />
        </>
      )}
      {source === "bundle" && (
        <TextField
          name="bundle"
          type="file"
          label="Bundle"
          required
          hint={
            <>
              Make it with <code>git bundle create project.bundle --all</code>
            </>
          }
        />
      )}
    </>
  );
}

async function installStarter(call: Call, projectId: string): Promise<void> {
  const { sha } = await call("packs.install", { projectId, name: "starter" });
  const { items } = await call("secrets.list", { projectId, limit: 200 });
  if (!items.some(({ name }) => name === STARTER_SECRET)) {
    const value = crypto.getRandomValues(new BigUint64Array(4)).join("");
    await call("secrets.set", { projectId, name: STARTER_SECRET, value });
  }
  await call("deployments.create", { projectId, ref: sha, enable: true });
}

/** An import goes on after this, and the overview follows it. */
export async function fillProject(call: Call, projectId: string, fields: FormData): Promise<void> {
  const source = textOf(fields, "source");
  if (source === "starter") await installStarter(call, projectId);
  if (source === "bundle")
    await call("imports.fromBundle", { projectId, body: fields.get("bundle") as File, waitMs: 0 });
  if (source === "url") {
    const [url, connection] = [textOf(fields, "url").trim(), textOf(fields, "connection").trim() || undefined];
    await call("imports.fromUrl", { projectId, url, connection, waitMs: 0 });
  }
}
