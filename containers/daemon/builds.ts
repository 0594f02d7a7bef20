import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { formatDuration } from "../../core/duration.ts";
import { BUILD_TIMEOUT_MS } from "../../core/limits.ts";
import type { BuildResult } from "../../core/protocol/build.ts";
import { workspacePath } from "../workspace.ts";
import { unpack } from "./archive.ts";
import { startScript } from "./child.ts";

export function receiveKinds(id: string, json: Readable): Promise<void> {
  return writeFile(workspacePath("builds", `${id}.json`), json);
}

/** Builds a commit in a process of its own. The bundle waits in the workspace, under its hash, to be fetched. */
export async function build(archive: Readable, kindsId: string): Promise<BuildResult> {
  const folder = await mkdtemp(workspacePath("builds", "build-"));
  try {
    const [source, out] = [join(folder, "source"), join(folder, "out")];
    await Promise.all([mkdir(source), mkdir(out)]);
    const paths = [source, out, ...(kindsId ? [join(folder, "kinds.json")] : [])];
    if (paths[2]) await rename(workspacePath("builds", `${kindsId}.json`), paths[2]);
    await unpack(archive, source);

    const builder = startScript("builder", [], paths, { cwd: source, stdio: ["ignore", "ignore", "pipe"] });
    const deadline = AbortSignal.timeout(BUILD_TIMEOUT_MS);
    deadline.addEventListener("abort", builder.kill);
    const [code, signal] = await once(builder.process, "exit");
    deadline.removeEventListener("abort", builder.kill);
    if (code !== 0) {
      const message = deadline.aborted
        ? `The build did not finish within ${formatDuration(BUILD_TIMEOUT_MS)}.`
        : `The build stopped with ${signal ?? `exit code ${code}`}. ${builder.stderr().trim().slice(-2000)}`;
      return { status: "failed", problems: [{ message }] };
    }

    const result: BuildResult = JSON.parse(await readFile(join(out, "result.json"), "utf8"));
    if (result.status === "built") await rename(join(out, "bundle.tgz"), workspacePath("builds", result.bundleHash));
    return result;
  } finally {
    rm(folder, { recursive: true, force: true }).catch(console.error);
  }
}
