import { build } from "esbuild";
import { expect, test } from "vitest";
import { packagePath } from "../../cli/launcher/root.js";

test("the Worker starts without the libraries that few requests need", async () => {
  const { metafile } = await build({
    absWorkingDir: packagePath("."),
    entryPoints: ["worker/index.ts"],
    bundle: true,
    packages: "external",
    format: "esm",
    write: false,
    metafile: true,
  });
  const atStart = new Set(["worker/index.ts"]);
  for (const file of atStart)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) if (kind !== "dynamic-import") atStart.add(path);
  expect(atStart).toContain("hono");
  for (const late of ["re2js", "stemmer", "mime", "yaml", "@pydantic/genai-prices", "core/documents/terms.ts"])
    expect(atStart).not.toContain(late);
});
