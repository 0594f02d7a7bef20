import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { isStored, scopeOf } from "../../core/documents/paths.ts";
import { refuse } from "../../core/errors.ts";
import { formatBytes, VALUE_MAX_BYTES } from "../../core/limits.ts";
import { toPage, withHeaders } from "../../core/operations/contract.ts";
import { refuseUnknownDocument } from "../access/authorize.ts";
import { actorOf, type Principal } from "../access/principal.ts";
import { type Handlers, refuseCursor } from "../operations/handler.ts";
import { contentTypeOf, inertTypeOf } from "./content-types.ts";
import { listDocuments, openDocument } from "./namespace.ts";
import { searchByPattern } from "./pattern-search.ts";
import { indexProgram } from "./program-index.ts";
import { type Change, deleteDocument, versionsOf, writeDocument } from "./store.ts";
import { searchByText } from "./text-search.ts";

function changeOf({ path, ifVersion }: Omit<Change, "author">, principal: Principal): Change {
  if (isStored(path)) return { path, ifVersion, author: actorOf(principal) };
  refuse(
    "forbidden",
    `${JSON.stringify(path)} is in the program, which only a commit changes. Documents are written under store/.`,
  );
}

function bytesOf(text: string, encoding: "utf-8" | "base64"): Buffer {
  if (encoding === "base64" && !z.base64().safeParse(text).success) refuse("invalid_request", "text is not base64.");
  if (!text.isWellFormed()) refuse("invalid_request", "text holds half a surrogate pair, which UTF-8 cannot store.");
  return Buffer.from(text, encoding);
}

export const documentHandlers: Handlers<"documents"> = {
  list: ({ prefix, ...page }, { project, principal }) =>
    listDocuments(project, scopeOf(principal.access, prefix), page),

  download: async ({ path, version }, { project }) => {
    const { view, bytes } = await openDocument(project, path, version);
    return withHeaders(bytes, { "content-type": inertTypeOf(view.contentType), "foldwork-version": `${view.version}` });
  },

  upload: (input, { project, principal }) =>
    writeDocument(project, changeOf(input, principal), contentTypeOf(input.path, input.contentType), input.body),

  delete: (input, { project, principal }) => deleteDocument(project, changeOf(input, principal)),

  read: async ({ path, version, encoding }, { project }) => {
    const { view, bytes } = await openDocument(project, path, version);
    if (view.size > VALUE_MAX_BYTES) {
      await bytes.cancel();
      refuse(
        "too_large",
        `${JSON.stringify(path)} is larger than the ${formatBytes(VALUE_MAX_BYTES)} that can be read as text. Download its bytes.`,
      );
    }
    const content = Buffer.from(await new Response(bytes).arrayBuffer());
    if (encoding === "utf-8" && !isUtf8(content))
      refuse("invalid_input", `${JSON.stringify(path)} is not text in UTF-8. Read it with encoding: "base64".`);
    return { ...view, text: content.toString(encoding) };
  },

  write: ({ text, encoding, ...input }, { project, principal }) => {
    const contentType = contentTypeOf(input.path, input.contentType, encoding === "utf-8" ? "text/plain" : undefined);
    return writeDocument(project, changeOf(input, principal), contentType, [bytesOf(text, encoding)]);
  },

  history: async ({ path, limit, cursor }, { project }) => {
    if (!isStored(path))
      refuse("invalid_request", `Only documents under store/ have versions. Git has the history of the program.`);
    if (cursor && !/^[1-9]\d{0,8}$/.test(cursor)) refuseCursor();
    const versions = await versionsOf(project, path, limit + 1, Number(cursor));
    if (versions.length === 0 && !cursor) refuseUnknownDocument(path);
    return toPage(versions, limit, ({ version }) => String(version));
  },

  search: async ({ mode, prefix, ...search }, { project, principal }) => {
    const scope = scopeOf(principal.access, prefix);
    if (scope.program.length > 0) await indexProgram(project);
    return (mode === "text" ? searchByText : searchByPattern)(project, scope, search);
  },
};
