// node cli/build/main.ts [--force] [PART…] builds into dist/ each named part whose sources changed; by default, all.
import { mkdirSync, rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { messageOf } from "../../core/errors.ts";
import { withLock } from "../launcher/lock.js";
import { packagePath } from "../launcher/root.js";
import { isStale, PART_NAMES, type PartName } from "../launcher/stamps.js";
import { PARTS } from "./parts.ts";
import { publish } from "./publish.ts";

function partsNamed(name: string): PartName[] {
  const parts = PART_NAMES.filter((part) => part === name || part.startsWith(`${name}/`));
  if (parts.length > 0) return parts;
  console.error(`There is no part "${name}" to build. Choose from: ${PART_NAMES.join(", ")}.`);
  process.exit(2);
}

async function buildPart(part: PartName, force: boolean): Promise<void> {
  const scratchDir = packagePath("dist/.build", part.replace("/", "-"));
  await withLock(`${scratchDir}.lock`, `another build of ${part}`, async () => {
    if (!force && !isStale(part)) return;
    const startedAtMs = Date.now();
    rmSync(scratchDir, { recursive: true, force: true });
    mkdirSync(scratchDir);
    try {
      publish(part, await PARTS[part](scratchDir), startedAtMs, scratchDir);
      console.error(`Built ${part} in ${((Date.now() - startedAtMs) / 1000).toFixed(1)} s`);
    } catch (error) {
      console.error(`Could not build ${part}: ${messageOf(error)}`);
      process.exitCode = 1;
    }
    rmSync(scratchDir, { recursive: true });
  });
}

const { values, positionals } = parseArgs({
  options: { force: { type: "boolean", default: false } },
  allowPositionals: true,
});
const parts = new Set(positionals.length > 0 ? positionals.flatMap(partsNamed) : PART_NAMES);
mkdirSync(packagePath("dist/.build"), { recursive: true });
await Promise.all([...parts].map((part) => buildPart(part, values.force)));
