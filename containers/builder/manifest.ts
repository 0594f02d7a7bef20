import { formatBytes, MANIFEST_MAX_BYTES } from "../../core/limits.ts";
import type { Manifest } from "../../core/manifest.ts";
import { withInputSchema } from "./fingerprint.ts";
import { fail } from "./problems.ts";
import type { Settings } from "./settings.ts";
import type { TypeCheck } from "./type-check.ts";

function sizeOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

export async function assembleManifest(settings: Settings, schemasOf: TypeCheck["schemasOf"]): Promise<Manifest> {
  const workflows = await Promise.all(
    settings.workflows.map(async ({ exportedFrom, ...workflow }) => {
      const schemas = await schemasOf(exportedFrom, workflow.name);
      const steps = workflow.steps.map((step, index) =>
        index > 0 ? step : { ...step, fingerprint: withInputSchema(step.fingerprint, schemas.inputSchema) },
      );
      return { ...workflow, steps, ...schemas };
    }),
  );
  const manifest: Manifest = { version: 1, ...settings, workflows };
  const bytes = sizeOf(manifest);
  if (bytes <= MANIFEST_MAX_BYTES) return manifest;

  const [largest] = workflows
    .map((workflow) => ({ ...workflow, bytes: sizeOf(workflow) }))
    .sort((a, b) => b.bytes - a.bytes);
  return fail(
    `The settings, descriptions and schemas come to ${formatBytes(bytes)}, past the limit of ` +
      `${formatBytes(MANIFEST_MAX_BYTES)}. Shorten them, starting with this workflow, or split the project.`,
    { file: largest?.file, line: largest?.line },
  );
}
