// The official conformance suite, against a project that holds the tools, documents and skills that it asks for.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { beforeAll, expect, inject, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { PNG } from "../support/mcp.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { newProject, oneStep } from "../support/stack.ts";
import { folderWith } from "../support/user-folder.ts";

const IMAGE = `{ type: "image", data: "${PNG}", mimeType: "image/png" }`;
const RESOURCE = '{ type: "resource", resource: { uri: "test://note", mimeType: "text/plain", text: "A note" } }';

const TOOLS = {
  test_simple_text: 'return "Some text";',
  test_image_content: `return toolContent(${IMAGE});`,
  test_audio_content: 'return toolContent({ type: "audio", data: Buffer.from("RIFF"), mimeType: "audio/wav" });',
  test_embedded_resource: `return toolContent(${RESOURCE});`,
  test_multiple_content_types: `return toolContent("Three kinds", ${IMAGE}, ${RESOURCE});`,
  test_error_handling: 'throw new FatalError("It always fails.");',
  test_tool_with_progress: 'await delay(1000); return "Done";',
  test_logging_tool: 'console.log("A line"); return "Done";',
  test_streaming_elicitation: 'return context.approval({ title: "Go on?" });',
};

const skill = (name: string, more: string, body: string) => ({
  [`.work/skills/${name}/SKILL.md`]: `---\ndescription: About ${name}\n${more}\n---\n${body}\n`,
});

const FILES = {
  ".work/project.json": JSON.stringify({ version: 1, mcp: { uriPrefix: "test://" } }),
  ...roleFiles({ customer: { workflows: "*", documents: ["**"] } }),
  "static-text": "Some text",
  "static-binary": { base64: PNG },
  "template/123/data": "The data of 123",
  "picture.png": { base64: PNG },
  ...skill("test_simple_prompt", "", "A simple prompt."),
  ...skill("test_prompt_with_arguments", "arguments: [arg1, arg2]", "First $arg1, then $arg2."),
  ...skill("test_prompt_with_embedded_resource", "arguments: [resourceUri]\nattachments: [/static-text]", "Read it."),
  ...skill("test_prompt_with_image", "attachments: [/picture.png]", "Look at it."),
};

/** They run too, and are not judged. docs/mcp.md has the same list. */
const NOT_APPLYING = [
  // Capabilities and extensions that are not advertised.
  /^(logging-set-level|tools-call-with-logging)$/,
  /^resources-(un)?subscribe$/,
  /^tasks-/,
  // A tool never asks its client for anything.
  /^(tools-call-(sampling|elicitation)|elicitation-.*)$/,
  /^input-required-result-(?!unsupported-methods|validate-input)/,
  // There are no sessions, and so no streams to resume.
  /^server-(session-lifecycle|sse-polling)$/,
  // They need a schema written by hand, with keywords that no TypeScript type gives.
  /^(json-schema-2020-12|http-custom-header-server-validation)$/,
];

const CHECKS_NOT_APPLYING = [
  // No tool needs a capability of its client.
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
  // listChanged is not advertised.
  "sep-2575-server-sends-prompts-list-changed-on-subscription",
  "sep-2575-server-sends-tools-list-changed-on-subscription",
];

let url: string;

beforeAll(async () => {
  const stack = inject("stack");
  const project = await newProject(stack);
  const source = Object.entries(TOOLS).map(([name, body]) =>
    oneStep(name, body, { triggers: `trigger("tool", { description: "About ${name}" })` }),
  );
  await project.deploy(`import { toolContent } from "foldwork/workflow";\n${source.join("")}`, { files: FILES });
  await project.run("test_simple_text");
  const { token } = await tokenWith(stack, project, ["customer"]);
  // The suite cannot send a token, so this adds one and changes nothing else.
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const passed = request(project.mcpUrl, { method: incoming.method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(Number(answer.statusCode), answer.headers)),
    );
    incoming.pipe(passed.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => passed.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
  return () => proxy.close().closeAllConnections();
});

interface Check {
  id: string;
  status: string;
  errorMessage?: string;
}

/** Every scenario of the revision, with its checks. */
async function runSuite(revision: string): Promise<[string, Check[]][]> {
  const home = folderWith();
  const results = join(home, "results");
  const program = packagePath("node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const args = [program, "server", "--url", url, "--requirements", revision, "--output-dir", results];
  // It exits with 1 for the scenarios that do not apply.
  await new Promise((resolve) => execFile(process.execPath, args, { cwd: home, env: { HOME: home } }, resolve));
  return readdirSync(results).map((folder) => [
    folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
    JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8")),
  ]);
}

test.each([
  // Under this revision, that scenario needs a session.
  ["2025-11-25", 21, [/^server-sse-multiple-streams$/]],
  ["2026-07-28", 26, []],
])("all that is advertised passes the requirements of %s", async (revision, passingCount, more) => {
  const scenarios = await runSuite(revision);
  const applying = scenarios.filter(([name]) => ![...NOT_APPLYING, ...more].some((pattern) => pattern.test(name)));
  for (const [name, checks] of applying) {
    const judged = checks.filter(({ id, status }) => status !== "INFO" && !CHECKS_NOT_APPLYING.includes(id));
    expect(
      judged.filter(({ status }) => status !== "SUCCESS"),
      name,
    ).toEqual([]);
    expect(judged.length, name).toBeGreaterThan(0);
  }
  expect(applying).toHaveLength(passingCount);
});
