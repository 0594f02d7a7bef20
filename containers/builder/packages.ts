// npm packages stay out of the entry module and are loaded from where npm put them, so that native modules and
// packages that read their own files work.
import { readFileSync } from "node:fs";
import { findPackageJSON, isBuiltin } from "node:module";
import { dirname, relative } from "node:path";
import { pathToFileURL } from "node:url";
import type { OnResolveResult, Plugin } from "esbuild";
import { BUNDLE_ENTRY_PATH } from "../../core/bundle.ts";
import { isInstalled, PACKAGE_JSON, projectFile } from "./project.ts";

const COMMONJS = "commonjs-package";
const RESOLVING = "resolving";

function isEsModule(path: string): boolean {
  if (!path.endsWith(".js")) return path.endsWith(".mjs");
  const packageJson = findPackageJSON(pathToFileURL(path));
  return !!packageJson && JSON.parse(new TextDecoder().decode(readFileSync(packageJson))).type === "module";
}

function notFound(specifier: string): OnResolveResult {
  const advice = `Check the name, and that its package is under "dependencies" in ${PACKAGE_JSON}.`;
  return { errors: [{ text: `Cannot find "${specifier}". ${advice}` }] };
}

export function packagesPlugin(root: string): Plugin {
  return {
    name: "packages",
    setup(bundler): void {
      bundler.onResolve({ namespace: COMMONJS, filter: /^/ }, ({ path }) => ({ path, external: true }));
      // Through `require`, any property can be imported by name, and not only those that Node's lexer spots.
      bundler.onLoad({ namespace: COMMONJS, filter: /^/ }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));

      bundler.onResolve(
        { namespace: "file", filter: /^[^./]/ },
        async ({ path: specifier, pluginData, ...request }) => {
          if (pluginData === RESOLVING || isBuiltin(specifier)) return undefined;
          const { kind, resolveDir } = request;
          const { path } = await bundler.resolve(specifier, { kind, resolveDir, pluginData: RESOLVING });
          // A package in a folder above the project would be missing where the bundle runs.
          const file = projectFile(root, path);
          if (!file) return notFound(specifier);
          // Node would not load TypeScript from a package, nor JSON without an attribute.
          if (!isInstalled(file) || !/\.([cm]?js|node)$/.test(file)) return { path };
          const fromEntry = relative(dirname(BUNDLE_ENTRY_PATH), file);
          return isEsModule(path) ? { path: fromEntry, external: true } : { path: fromEntry, namespace: COMMONJS };
        },
      );
    },
  };
}
