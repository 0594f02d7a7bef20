import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { PACKS_ASSET, type Packs } from "../../core/operations/packs.ts";
import { packagePath, packageRoot } from "../launcher/root.js";
import { WEB_FOLDER } from "./outputs.ts";
import type { Built } from "./part.ts";

export function buildPacks(): Built {
  const packs: Packs = {};
  // Folders too, since one changes when a file is added to it.
  const inputs = ["packs"];
  for (const entry of readdirSync(packagePath("packs"), { recursive: true, withFileTypes: true })) {
    const file = relative(packageRoot, join(entry.parentPath, entry.name));
    inputs.push(file);
    const [, name = "", ...path] = file.split("/");
    if (entry.isFile()) packs[name] = { ...packs[name], [path.join("/")]: readFileSync(packagePath(file), "utf8") };
  }
  return { inputs, outputs: new Map([[WEB_FOLDER + PACKS_ASSET, JSON.stringify(packs)]]) };
}
