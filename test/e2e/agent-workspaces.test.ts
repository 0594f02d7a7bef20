// Agents' definitions, their workspaces and the commands for them, with the built-in agent in real sandboxes.
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { connectionsOf } from "../support/connections.ts";
import { startGitHub } from "../support/github/server.ts";
import { type MockModel, startModel } from "../support/model.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { agentFile, newSession, obeying, sessionAt, shell } from "../support/sessions.ts";
import { newProject, oneStep, type TestProject } from "../support/stack.ts";
import { newUser } from "../support/user.ts";

const stack = inject("stack");
const MODEL = "workspaces/mock";

let model: MockModel;
let project: TestProject;
let projectId: string;
const user = newUser();

type Session = ReturnType<typeof sessionAt>;

/** Gives the turn, and what the command printed. */
async function run(session: Session, command: string) {
  const { turns, items } = await session.say(shell(command));
  const turn = turns.at(-1);
  expect(turn).toMatchObject({ status: "completed" });
  const textOf = (kind: string) =>
    items.flatMap((item) => (item.turnId === turn?.id && item.type === kind ? item.text : []));
  return { ...(turn as NonNullable<typeof turn>), output: textOf("command").join(), notices: textOf("notice").join() };
}

const read = async (path: string, ref = "main") => text(await project.client.files.read({ projectId, path, ref }));
const branches = async () => (await project.client.history.refs({ projectId })).items.map(({ name }) => name);
const pathsOf = (files: { path: string }[]) => files.map(({ path }) => path);

async function sessionOf(role: string) {
  const { client } = await tokenWith(stack, project, [role]);
  return { ...(await newSession(client, projectId, "coder")), client };
}

beforeAll(async () => {
  model = await startModel(obeying);
  project = await newProject(stack);
  ({ projectId } = project);
  await model.addTo(project.client, "workspaces");
  await project.commit({
    "notes.md": "one\n",
    ".gitignore": "*.log\n",
    ".work/agents/coder.json": `\ufeff${agentFile(MODEL)}\r\n`,
    ".work/agents/coder.md": { base64: Buffer.from("\ufeffYou are terse.\r\n", "utf16le").toString("base64") },
    ".work/agents/broken.json": '{"version": 1, "name": "Broken", "kind": "builtin", "modle": "a/b"}',
    ".work/skills/review/SKILL.md": "---\ndescription: Review a change.\n---\nLook closely.",
    ...roleFiles({
      writer: { agents: ["coder"], permissions: ["program:write"] },
      reader: { agents: ["coder"], permissions: ["program:read"] },
      customer: { agents: ["coder", "broken"] },
    }),
  });
});
afterAll(() => Promise.all([model.stop(), user.leave()]));

describe("definitions", () => {
  test("are listed with the reason where one cannot be used, and only to those who may talk to them", async () => {
    expect((await project.client.agents.list({ projectId })).items).toMatchObject([
      { slug: "broken", problem: expect.stringContaining("modle") },
      { slug: "coder", definition: { model: MODEL } },
      { slug: "default", name: "Assistant" },
    ]);
    const { client } = await tokenWith(stack, project, ["customer"]);
    expect((await client.agents.list({ projectId })).items).toEqual([
      { slug: "broken", problem: "Its definition is not valid." },
      { slug: "coder", name: "Test" },
    ]);
    for (const [agent, message] of [
      ["broken", /modle/],
      ["absent", /no agent/],
    ] as const)
      await expect(project.client.sessions.create({ projectId, agent })).rejects.toThrow(message);
  });

  test("give the persona and the skills, as main has them at each turn", async () => {
    const session = await newSession(project.client, projectId, "coder");
    const { output } = await run(session, "cat .git/skills/writing-workflows/SKILL.md");
    expect(output).toContain("defineWorkflow");
    const system = () => JSON.stringify(model.requests.at(-1)?.json.system);
    for (const part of [
      "You are terse.",
      ".work/skills/review/SKILL.md: Review a change.",
      ".git/skills/writing-workflows/",
    ])
      expect(system()).toContain(part);
    await project.commit({ ".work/agents/coder.md": "You are chatty." });
    await session.say("Hello");
    expect(system()).toContain("You are chatty.");
    expect(await branches()).toEqual(["main"]);
  });
});

describe("a writer's session", () => {
  let session: Awaited<ReturnType<typeof sessionOf>>;
  beforeAll(async () => {
    session = await sessionOf("writer");
  });

  test("saves the files whatever the agent has done to its clone, and says what it left out", async () => {
    const { changedFiles, notices } = await run(
      session,
      `git checkout -qb other && echo a > committed.txt && git add . && git commit -qm Mine
      mkdir -p .git/hooks; for hook in pre-push pre-commit; do echo 'exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
      git init -q inner && git init -q inner/deeper && echo b > inner/deeper/file.txt
      truncate -s 21M huge.bin; echo c > debug.log; mkdir -p node_modules/a; echo d > node_modules/a/index.js
      printf 'e\\r\\n' > crlf.txt; echo '* text=auto' > .gitattributes; mkfifo pipe; mkdir -p odd/.gitmodules; touch odd/.gitmodules/x; ln -s notes.md link
      echo '{}' > .work/roles/mine.json; rm .work/roles/reader.json`,
    );
    expect(pathsOf(changedFiles)).toEqual([
      ".gitattributes",
      "committed.txt",
      "crlf.txt",
      "inner/deeper/file.txt",
      "link",
    ]);
    expect(notices).toContain("odd/.gitmodules/x");
    expect(notices).toMatch(/huge\.bin.*20 MiB/);
    expect(notices).toMatch(/mine\.json, .*reader\.json.*roles:write/);
    expect(await session.file("crlf.txt")).toBe("e\r\n");
    const later = await run(session, "rm -rf .git link inner; mkdir link; echo f > link/file; echo g > inner");
    expect(pathsOf(later.changedFiles)).toEqual(["inner", "inner/deeper/file.txt", "link", "link/file"]);
    expect(later.notices).toBe("");
  });

  test("keeps each checkpoint readable after a rollback", async () => {
    const { id: turnId, checkpoint } = await run(session, "echo two >> notes.md");
    await session.command({ type: "rollback", turnId });
    expect(await session.file("notes.md")).toBe("one\n");
    expect((await run(session, "cat notes.md; echo h > after.txt")).output.trim()).toBe("one");
    expect(await read("notes.md", String(checkpoint.after))).toBe("one\ntwo\n");
    expect(await session.client.sessionChanges.diff({ ...session.at, turnId })).toMatchObject({
      sha: checkpoint.after,
      items: [{ path: "notes.md", patch: "@@ -1,1 +1,2 @@\n one\n+two\n" }],
    });
  });

  test("can push only its own branch", async () => {
    const before = await branches();
    const { output } = await run(
      session,
      "git commit -qam Mine --allow-empty; for to in main other; do git push -f origin HEAD:refs/heads/$to; done; true",
    );
    expect(output.match(/only its own branch/g)).toHaveLength(2);
    expect(await branches()).toEqual(before);
  });

  test("cannot rewrite one of its stored files, or store one past the limit", async () => {
    const script = `const [url, , key] = process.argv.slice(1).filter((word) => word !== "Authorization:");
      const ask = (init) => fetch(url.replace(/git$/, "files/mine"), { headers: { authorization: "Bearer " + key }, ...init });
      for (const body of ["first", "second", Buffer.alloc(65 << 20)]) console.log((await ask({ method: "PUT", body })).status);
      console.log(await (await ask()).text());`;
    const relay =
      "$(git remote get-url origin) $(git config --get-urlmatch http.extraHeader $(git remote get-url origin))";
    const { output } = await run(session, `node --input-type=module -e '${script}' ${relay}`);
    expect(output.trim()).toBe("204\n204\n413\nfirst");
  });

  test("is merged into main once the agent has resolved a conflict, and outlives its branch", async () => {
    await run(session, "echo mine > notes.md");
    await project.commit({ "notes.md": "theirs\n", "later.txt": "i\n" });
    const { sessionChanges } = session.client;
    // A look at main and back must not count as undoing what main has.
    await run(session, "git add -A; git commit -qm Mine; git fetch -q --unshallow origin; git checkout -q origin/main");
    await run(session, "git checkout -q -");
    const stale = await sessionChanges.diff(session.at);
    expect(pathsOf(stale.items)).toContain("notes.md");
    expect(pathsOf(stale.items)).not.toContain("later.txt");
    await expect(sessionChanges.merge(session.at)).rejects.toMatchObject({ code: "merge_conflict" });
    await run(session, "git merge origin/main; echo both > notes.md; git commit -qam Merge");
    await expect(sessionChanges.merge({ ...session.at, expectedSha: String(stale.sha) })).rejects.toMatchObject({
      code: "ref_moved",
    });
    await sessionChanges.merge(session.at);
    expect([await read("notes.md"), await read("later.txt")]).toEqual(["both\n", "i\n"]);
    await project.client.branches.delete({ projectId, name: `work/${session.at.sessionId}` });
    await run(session, "echo j > last.txt");
    expect(pathsOf((await sessionChanges.diff(session.at)).items)).toEqual(["last.txt"]);
  });

  test("leaves its branch to someone who has added to it", async () => {
    const branch = `work/${session.at.sessionId}`;
    await project.client.commits.create({ projectId, branch, message: "Help", files: { "help.txt": "k\n" } });
    const { checkpoint } = await run(session, "echo l > last.txt");
    expect([await session.file("help.txt"), await read("last.txt", String(checkpoint.after))]).toEqual(["k\n", "l\n"]);
  });
});

test("a checkpoint fires no push trigger, and a session's branch becomes a pull request", async () => {
  const github = await startGitHub();
  onTestFinished(github.stop);
  const other = await newProject(stack, { shards: 1 });
  const { client } = other;
  const files = { ".work/agents/coder.json": agentFile(MODEL) };
  await other.deploy(oneStep("any", "return input.ref;", { triggers: 'trigger("push", {})' }), { files });
  const session = await newSession(client, other.projectId, "coder");
  const { checkpoint } = await run(session, "echo q > change.txt");
  await client.branches.create({ projectId: other.projectId, name: "later" });
  const refs = async () => (await other.list()).map(({ input }) => (input as { ref: string }).ref);
  await expect.poll(refs).toContain("refs/heads/later");
  expect((await refs()).filter((ref) => ref.includes("work/"))).toEqual([]);

  await connectionsOf(other).set("github", github.person("author", "acme"));
  await client.codeHost.publish({ projectId: other.projectId, repository: "author/agents" });
  expect(await client.sessionChanges.openPullRequest(session.at)).toMatchObject({
    title: expect.stringContaining("change.txt"),
    head: { branch: `work/${session.at.sessionId}`, commitSha: checkpoint.after },
  });
});

test("a reader's session is not among the branches, and a writer can merge it", async () => {
  const session = await sessionOf("reader");
  const { checkpoint, output } = await run(session, "cat .gitignore; echo m > proposal.txt");
  expect(output).toContain("*.log");
  expect(await branches()).not.toContain(`work/${session.at.sessionId}`);
  await expect(read("proposal.txt", String(checkpoint.after))).rejects.toMatchObject({ code: "not_found" });
  expect(pathsOf((await session.client.sessionChanges.diff(session.at)).items)).toEqual(["proposal.txt"]);
  await expect(session.client.sessionChanges.merge(session.at)).rejects.toMatchObject({ code: "forbidden" });
  await project.client.sessionChanges.merge(session.at);
  expect(await read("proposal.txt")).toBe("m\n");
});

test("a customer's session has nothing of the project's, even by its id, and can be forked", async () => {
  const main = await project.commit({ "secret.txt": "hidden\n" });
  const session = await sessionOf("customer");
  const { output } = await run(
    session,
    `ls -A; git ls-remote origin; git fetch origin ${main}; echo n > own.txt; echo hidden > same.txt
    child=$(printf 'tree %s\\nparent ${main}\\nauthor A <a@b> 1 +0000\\ncommitter A <a@b> 1 +0000\\n\\nx\\n' $(git mktree </dev/null) | git hash-object -t commit -w --stdin)
    echo $child > .git/shallow; git push -f origin $child:refs/heads/work/${session.at.sessionId}; true`,
  );
  expect(output).toMatch(new RegExp(`^\\.git\\n.*No branch or tag leads to.*The commit ${main} is missing`, "s"));
  expect(JSON.stringify(model.requests.at(-1)?.json.system)).not.toContain("Review a change");
  const fork = sessionAt(session.client, projectId, String((await session.command({ type: "fork" })).sessionId));
  expect((await run(fork, "cat own.txt same.txt")).output.trim()).toBe("n\nhidden");
  await expect(project.client.sessionChanges.merge(fork.at)).rejects.toMatchObject({ code: "wrong_state" });
  await expect(session.client.sessions.create({ projectId, agent: "coder", ref: "main" })).rejects.toMatchObject({
    code: "forbidden",
  });
});

describe("the command line", () => {
  const env = () => ({ FOLDWORK_URL: stack.url, FOLDWORK_TOKEN: stack.token });
  const begin = (args: string[], stdin?: string) =>
    user.begin([...args, "--project", projectId], { env: env(), stdin });
  const foldwork = (...args: string[]) => begin(args).ended;
  let sessionId: string;

  test("chats from a pipe with the default agent, from another ref, and defuses the model's text", async () => {
    await project.client.commits.create({
      projectId,
      branch: "topic",
      message: "Topic",
      files: { "topic.txt": "o\n" },
    });
    const message = shell("cat topic.txt; printf '\\033]0;x\\007'; echo p > chat.txt");
    const { code, stdout, stderr } = await begin(["chat", "--model", MODEL, "--ref", "topic"], message).ended;
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/^Done\. o\n/);
    expect(stdout + stderr).not.toContain("\u001b");
    expect(stderr).toMatch(/\[command\] cat topic.*\[added\] chat\.txt/s);
    sessionId = String(/ses_\w+/.exec(stderr));
    expect((await foldwork("sessions", "diff", sessionId, "turn_1")).stdout).toBe("chat.txt\n@@ -0,0 +1,1 @@\n+p\n");
  });

  test("takes the next message as the answer to a question", async () => {
    const asked = await foldwork("chat", "--continue", 'ask_user {"question":"Which?","options":["Red","Blue"]}');
    expect(asked).toMatchObject({ code: 1, stderr: expect.stringContaining("[question] Which?\n  1. Red\n  2. Blue") });
    expect(await foldwork("chat", "--session", sessionId, "2")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Blue"),
    });
  });

  test("interrupts at Ctrl-C", async () => {
    model.script = () => ({ text: ["Thinking \u001b[2J", "on"], hold: new Promise(() => {}) });
    const chat = begin(["chat", "--session", sessionId, "Take your time"]);
    expect(await chat.printed("[2J")).toBe("Thinking \\u001b[2J");
    expect(await chat.stop("SIGINT")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("ended as interrupted"),
    });
    expect((await foldwork("sessions", "get", sessionId)).stdout).toContain("turn_3: interrupted");
  });
});
