// Stock git, with a home of its own.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { newUser } from "./user.ts";

const IDENTITY = {
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

export function withPassword(url: string, token: string) {
  return url.replace("://", `://anyone:${token}@`);
}

export function newGitUser(protocol = 2) {
  const user = newUser();
  writeFileSync(
    join(user.home, ".gitconfig"),
    `[protocol]\nversion = ${protocol}\n[init]\ndefaultBranch = main\n[transfer]\nfsckObjects = true\n[gc]\nauto = 0\n`,
  );
  let folders = 0;

  function at(cwd: string) {
    const attempt = (args: string[], { stdin, env }: { stdin?: string; env?: Record<string, string> } = {}) =>
      user.launch("git", args, {
        cwd,
        stdin,
        env: { ...IDENTITY, GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0", ...env },
      }).ended;
    async function run(args: string[], options?: Parameters<typeof attempt>[1]) {
      const { code, stdout, stderr } = await attempt(args, options);
      expect(code, `git ${args.join(" ")}\n${stderr}`).toBe(0);
      return stdout.trim();
    }
    const git = (...args: string[]) => run(args);
    return Object.assign(git, {
      cwd,
      run,
      attempt: (...args: string[]) => attempt(args),
      async commit(files: Record<string, string | Uint8Array>, env?: Record<string, string>) {
        for (const [path, content] of Object.entries(files)) {
          mkdirSync(dirname(join(cwd, path)), { recursive: true });
          writeFileSync(join(cwd, path), content);
        }
        await git("add", "--all");
        await run(["commit", "--allow-empty", "-m", "Change"], { env });
        return git("rev-parse", "HEAD");
      },
      fsck: () => git("fsck", "--strict", "--full"),
    });
  }

  return {
    ...user,
    at,
    async clone(url: string, ...options: string[]) {
      const cwd = join(user.home, `clone-${folders++}`);
      await at(user.home)("clone", ...options, url, cwd);
      await at(cwd).fsck();
      return at(cwd);
    },
  };
}
export type GitUser = ReturnType<typeof newGitUser>;
export type Git = Awaited<ReturnType<GitUser["clone"]>>;

/** Input for `git fast-import`: a line of commits, a second apart, each of which changes a long file a little. */
export function historyOf(count: number, branch = "main", from?: string) {
  const lines = Array.from({ length: 200 }, (_, line) => `line ${line} of ${branch}`);
  return Array.from({ length: count }, (_, index) => {
    lines[(index * 7) % lines.length] = `changed in ${index}`;
    const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
    const files = `M 100644 inline long.txt\n${data(lines.join("\n"))}M 100644 inline d${index % 5}/${branch}${index}\n${data(`${branch} ${index}`)}`;
    const start = index === 0 && from ? `from ${from}\n` : "";
    return `commit refs/heads/${branch}\ncommitter Test <test@example.com> ${1_700_000_000 + index} +0000\n${data(`Step ${index}`)}${start}${files}`;
  }).join("");
}
