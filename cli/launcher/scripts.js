// The scripts of package.json that only a checkout has. Arguments after the script's name go to its last step.
import { runAttached } from "./children.js";
import { installAndBuild, moveToNewNode, provideSandboxPrograms } from "./prepare.js";
import { CHROMIUM, GIT, POSTGRES, provide, SHELL_TOOLS } from "./programs.js";
import { packageRoot } from "./root.js";
import { STACK_PARTS } from "./stamps.js";
import { QUIET_WRANGLER } from "./wrangler.js";

const BIOME = ["node_modules/@biomejs/biome/bin/biome", "ci", "--error-on-warnings"];
const TSC = ["node_modules/typescript/bin/tsc", "--build"];
const BUILD = ["cli/build/main.ts"];
const VITEST = ["node_modules/vitest/vitest.mjs", "run"];

/**
 * @typedef {object} Script
 * @property {string[][]} steps Arguments for Node. The first step that fails ends the script.
 * @property {boolean} [runsStack]
 * @property {import("./programs.js").Program[]} [programs]
 * @property {readonly import("./stamps.js").PartName[]} [parts]
 */

/** @type {Record<string, Script>} */
const SCRIPTS = {
  build: { steps: [BUILD] },
  bench: { steps: [["bench/run.ts"]], runsStack: true, parts: STACK_PARTS },
  simulate: { steps: [[...VITEST, "--project=unit", "--mode=simulate", "test/simulation/seeds"]] },
  // Forced, since the build is also the dry run of `wrangler deploy`.
  test: {
    steps: [BIOME, TSC, [...BUILD, "--force"], VITEST],
    runsStack: true,
    programs: [GIT, POSTGRES, CHROMIUM, ...SHELL_TOOLS],
  },
  "test:quick": {
    steps: [BIOME, TSC, [...VITEST, "--project=unit", "--project=workerd"]],
    programs: [GIT],
    parts: ["web"],
  },
  "test:harnesses": {
    steps: [[...VITEST, "--project=e2e", "--mode=on-demand"]],
    runsStack: true,
    programs: [GIT, ...SHELL_TOOLS],
    parts: STACK_PARTS,
  },
};

await moveToNewNode();
const [name = "", ...extraArgs] = process.argv.slice(2);
const script = SCRIPTS[name];
if (!script) throw new Error(`There is no script "${name}". Choose from: ${Object.keys(SCRIPTS).join(", ")}.`);

for (const program of script.programs ?? []) if (!(await provide(program))) process.exit(1);
if (script.runsStack) await provideSandboxPrograms();
await installAndBuild(script.parts ?? []);
for (const step of script.steps) {
  const args = step === script.steps.at(-1) ? [...step, ...extraArgs] : step;
  console.error(`> node ${args.join(" ")}`);
  const code = await runAttached(process.execPath, args, {
    cwd: packageRoot,
    env: { ...process.env, ...QUIET_WRANGLER },
  });
  if (code !== 0) process.exit(code);
}
