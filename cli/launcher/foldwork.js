#!/usr/bin/env node
import { installAndBuild, moveToNewNode, provideSandboxPrograms } from "./prepare.js";
import { STACK_PARTS } from "./stamps.js";

await moveToNewNode();
const startsStack = process.argv[2] === "start" && !process.argv.some((word) => word === "--help" || word === "-h");
if (startsStack) await provideSandboxPrograms();
await installAndBuild(startsStack ? STACK_PARTS : ["cli", "sdk"]);
await import(new URL("../../dist/cli/main.js", import.meta.url).href);
