import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROGRAMS_FOLDER } from "../../../core/agents/programs.ts";
import { messageOf } from "../../../core/errors.ts";
import { createDisk, erase } from "./disk.ts";
import { mountArguments, type View } from "./mounts.ts";
import { INPUT_FD, type Launch, onLifeline, startGroup } from "./process-group.ts";

/** Where a confined container finds its own files. Not /workspace, where the package itself may be checked out. */
export const SANDBOX_ROOT = "/var/sandbox";

const USER_ID = "1000";
const PASSWD = `sandbox:x:${USER_ID}:${USER_ID}::${SANDBOX_ROOT}/home:/bin/bash\n`;
const GROUP = `sandbox:x:${USER_ID}:\n`;

export interface Confinement {
  disk: string;
  view: View;
  sharesNetwork: boolean;
  /** Further files of the disk, seen read-only in SANDBOX_ROOT. */
  diskFiles: string[];
  /** The machine's harness programs, seen read-only where the image has them. */
  programsFolder?: string;
}

export function confine(command: string[], env: Record<string, string>, confinement: Confinement): Launch {
  const { disk, view, sharesNetwork, diskFiles, programsFolder } = confinement;
  writeFileSync(join(disk, "passwd"), PASSWD);
  writeFileSync(join(disk, "group"), GROUP);
  const args = [
    ["--unshare-all", "--unshare-user", ...(sharesNetwork ? ["--share-net"] : [])],
    ["--uid", USER_ID, "--gid", USER_ID, "--hostname", "localhost"],
    ["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"],
    ["--proc", "/proc", "--dev", "/dev", "--bind", join(disk, "shm"), "/dev/shm"],
    // Before the view, parts of which may lie under /tmp.
    ["--bind", join(disk, "tmp"), "/tmp"],
    mountArguments(view),
    programsFolder ? ["--ro-bind-try", programsFolder, PROGRAMS_FOLDER] : [],
    ...["workspace", "home"].map((name) => ["--bind", join(disk, name), join(SANDBOX_ROOT, name)]),
    ...diskFiles.map((name) => ["--ro-bind", join(disk, name), join(SANDBOX_ROOT, name)]),
    ...["passwd", "group"].map((name) => ["--ro-bind", join(disk, name), join("/etc", name)]),
    // Root may write /proc/sys without any capability, and files in the other two would take memory.
    ...["/proc", "/dev", "/"].map((path) => ["--remount-ro", path]),
    ["--chdir", join(SANDBOX_ROOT, "workspace")],
    ...Object.entries(env).map(([name, value]) => ["--setenv", name, value]),
  ].flat();
  return {
    // Every user of the machine can read a command line, and the container can read bubblewrap's environment.
    command: ["bwrap", "--args", String(INPUT_FD), "--", ...onLifeline(command)],
    env: { PATH: process.env.PATH ?? "" },
    cwd: "/",
    input: args.map((arg) => `${arg}\0`).join(""),
  };
}

/** Starts Node as a container would. Gives the reason if that fails. */
export async function whyCannotConfine(disksDir: string, view: View): Promise<string | undefined> {
  const disk = createDisk(disksDir);
  let output = "";
  try {
    const launch = confine([process.execPath, "--version"], {}, { disk, view, sharesNetwork: false, diskFiles: [] });
    const { ended } = await startGroup(launch, undefined, (text) => {
      output += text;
    });
    const ending = await ended;
    return ending === "code 0" ? undefined : `bubblewrap does not work here: ${output.trim() || ending}`;
  } catch (error) {
    return `bubblewrap (bwrap) is not on the PATH or cannot be run: ${messageOf(error)}`;
  } finally {
    await erase(disk);
  }
}
