// A container sees the machine's files at their own paths, read-only. Of the shown and hidden paths that enclose a
// file, the deepest decides: a data folder under /usr is hidden, and a Node under a hidden home folder is shown.
import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";

export interface View {
  shown: string[];
  hidden: string[];
  /** From the path of each symbolic link to its target. */
  links: Record<string, string>;
}

interface Mount {
  path: string;
  kind: "show" | "hide" | "link";
  args: string[];
}

function encloses(folder: string, path: string): boolean {
  return `${path}/`.startsWith(join(folder, "/"));
}

/** The bubblewrap arguments that give the view. Paths that do not exist are left out. */
export function mountArguments(view: View): string[] {
  const shown = view.shown.filter((path) => existsSync(path));
  const hidden = view.hidden.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  // A folder that is shown through a link has its contents at another path than the real one.
  const exposed = shown.flatMap((path) => {
    const real = realpathSync(path);
    return hidden.filter((secret) => encloses(real, secret)).map((secret) => join(path, relative(real, secret)));
  });
  const wanted: Mount[] = [
    ...Object.entries(view.links).map(([path, to]): Mount => ({ path, kind: "link", args: ["--symlink", to, path] })),
    ...shown.map((path): Mount => ({ path, kind: "show", args: ["--ro-bind", path, path] })),
    ...exposed.map((path): Mount => ({ path, kind: "hide", args: ["--tmpfs", path] })),
  ];
  const mounts: Mount[] = [];
  for (const mount of wanted.sort((one, other) => one.path.length - other.path.length)) {
    const around = mounts.findLast(({ path }) => encloses(path, mount.path));
    const isVisible = around !== undefined && around.kind !== "hide";
    if (isVisible === (mount.kind === "hide")) mounts.push(mount);
  }
  return [
    ...mounts.flatMap(({ args }) => args),
    // Only now, since what is shown below a hidden folder needs its mount point made there.
    ...mounts.flatMap(({ kind, path }) => (kind === "hide" ? ["--remount-ro", path] : [])),
  ];
}
