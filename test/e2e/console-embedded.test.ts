// `foldwork/react` as a host uses it: installed, bundled into a page, and served from another origin.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { afterAll, expect, inject, onTestFinished, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";
import { ensureBuilt } from "../support/built.ts";
import { newPage, openConsole } from "../support/chromium.ts";
import { newOrganization } from "../support/members.ts";
import { roleFiles, tokenWith } from "../support/roles.ts";
import { startService } from "../support/service.ts";
import { newProject, oneStep } from "../support/stack.ts";

const server = inject("stack");

const HOST = `import "foldwork/react/styles.css";
import { FoldworkProvider, RunsPanel, useList, WorkflowGraph } from "foldwork/react";
import { createRoot } from "react-dom/client";

function Count() {
  const runs = useList("runs.list", { status: "completed" });
  // @ts-expect-error
  runs.data?.[0]?.noSuchField;
  return <output>{runs.data?.length} done</output>;
}

const root = document.getElementById("root")!;
const { url = "", token = "", project } = root.dataset;
createRoot(root).render(
  <FoldworkProvider url={url} token={token} projectId={project}>
    <Count />
    <div style={{ height: 600 }}><RunsPanel /></div>
    <div style={{ height: 400 }}><WorkflowGraph workflowName="ping" /></div>
  </FoldworkProvider>,
);`;

const OWN_ELEMENTS = `<div id="own"><h1>Shop</h1><p><a href="/">Home</a> <code>1</code></p><button data-tone="danger">Buy</button>
<input><table><tr><td>2</td></tr></table><dialog open>3</dialog><pre>4</pre></div>`;

const STYLES_OF_OWN = `[document.body, ...document.querySelectorAll("#own *")].map((one) => {
  const style = getComputedStyle(one);
  return [...style].filter((name) => !/^--|size$|height|origin/.test(name) || name === "font-size").map((name) => name + style.getPropertyValue(name));
})`;

ensureBuilt(["react"]);
const folder = mkdtempSync(join(tmpdir(), "foldwork-host-"));
afterAll(() => rmSync(folder, { recursive: true }));
for (const path of ["package.json", "dist/react"])
  cpSync(packagePath(path), join(folder, "node_modules/foldwork", path), { recursive: true });
// What an install brings, which leaves out the libraries that only the build has.
const { dependencies, peerDependencies } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
for (const name of [...Object.keys({ ...dependencies, ...peerDependencies }), "@types/react", "@types/react-dom"]) {
  const link = join(folder, "node_modules", name);
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(packagePath(`node_modules/${name}`), link);
}
writeFileSync(join(folder, "host.tsx"), HOST);

test("a host's page passes a strict type check", () => {
  writeFileSync(join(folder, "styles.d.ts"), 'declare module "*.css";');
  const compilerOptions = { strict: true, noEmit: true, jsx: "react-jsx", module: "preserve", target: "esnext" };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const { status, stdout } = spawnSync(process.execPath, [packagePath("node_modules/typescript/bin/tsc")], {
    cwd: folder,
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});

test("it shows live runs and a graph in the host's theme, styles nothing else, and gets nothing by a cookie", async () => {
  const owner = await newOrganization(server);
  const project = await newProject(owner);
  await project.deploy(oneStep("ping", "return 1;"), {
    files: roleFiles({ staff: { workflows: ["*"], permissions: ["runs:read", "program:read"] } }),
  });
  await project.run("ping");
  const { token } = await tokenWith(owner, project, ["staff"]);
  await build({
    absWorkingDir: folder,
    entryPoints: ["host.tsx"],
    bundle: true,
    format: "esm",
    jsx: "automatic",
    outdir: "public",
  });
  const host = await startService(({ path }, response) => {
    const [, type] = /^\/host\.(js|css)$/.exec(path) ?? [];
    response.writeHead(200, { "content-type": `text/${type === "js" ? "javascript" : (type ?? "html")}` });
    response.end(
      type
        ? readFileSync(join(folder, "public", path))
        : `<!doctype html><style>:root { --fw-text: rgb(0, 90, 60) }</style><link rel="stylesheet" href="/host.css">${OWN_ELEMENTS}
<div id="root" data-url="${server.url}" data-token="${token}" data-project="${project.projectId}"></div><script type="module" src="/host.js"></script>`,
    );
  });
  onTestFinished(host.stop);

  const page = await newPage(host, { expectedErrors: /status of 500/ });
  // A fault of the server's must not end a stream for good.
  const fault = { status: 500, json: { error: { code: "internal", message: "A fault." } } };
  let faults = 0;
  await page.route(/\/events(\?|$)/, (route) => route.fulfill(fault).then(() => faults++), { times: 1 });
  await page.goto("/");
  await page.getByText("1 done").waitFor();
  const completed = page.getByRole("cell", { name: "Completed" });
  await completed.waitFor();
  await project.run("ping");
  await completed.nth(1).waitFor();
  expect(faults).toBe(1);
  const graph = page.getByRole("region", { name: "Graph" });
  await graph.getByRole("button").first().waitFor();
  for (const part of [completed.first(), graph])
    expect(await part.evaluate((one) => one.ownerDocument.defaultView.getComputedStyle(one).color)).toBe(
      "rgb(0, 90, 60)",
    );
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, "host.png"), fullPage: true });
  const styled = await page.evaluate(STYLES_OF_OWN);
  await page.evaluate("document.querySelector('link').remove()");
  expect(styled).toEqual(await page.evaluate(STYLES_OF_OWN));

  // Another port is the same site, so the browser does send the cookie.
  const signedIn = await openConsole(owner, host.url, { expectedErrors: /CORS|ERR_FAILED|40[13]/ });
  const statusWith = (credentials: string) =>
    signedIn.evaluate(
      `fetch("${server.url}/api/me", { credentials: "${credentials}" }).then(({ status }) => status, () => "unread")`,
    );
  expect([await statusWith("include"), await statusWith("omit")]).toEqual(["unread", 401]);
});
