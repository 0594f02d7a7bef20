// A session's files, for its sandbox. A file never changes, so a sandbox cannot rewrite what an earlier turn left.
import { refuse, unwrap } from "../../core/errors.ts";
import { formatBytes, MIB } from "../../core/limits.ts";
import { keyOfFile } from "../../core/sessions/files.ts";
import { FileName } from "../../core/sessions/items.ts";
import type { RequestContext } from "../http/route.ts";
import { readFile } from "../sessions/files.ts";
import { admitGrant } from "./admit.ts";

/** A larger file is refused. */
const FILE_MAX_BYTES = 64 * MIB;

function nameOf({ req }: RequestContext): string {
  return (
    FileName.safeParse(req.param("name")).data ?? refuse("invalid_request", "That is no name for a session's file.")
  );
}

export async function getFile(context: RequestContext): Promise<Response> {
  const { project, admission } = await admitGrant(context.env, context.req.raw);
  const headers = { "content-type": "application/octet-stream", "x-content-type-options": "nosniff" };
  return new Response(await readFile(project, admission.workspace, nameOf(context)), { headers });
}

/** A repeat keeps the first content. */
export async function putFile(context: RequestContext): Promise<Response> {
  const { raw: request } = context.req;
  const { project, session, admission } = await admitGrant(context.env, request);
  const key = keyOfFile(project, admission.workspace, nameOf(context));
  const declared = request.headers.get("content-length");
  if (declared === null || request.headers.has("transfer-encoding"))
    refuse("invalid_request", "A file needs a Content-Length.");
  if (Number(declared) > FILE_MAX_BYTES)
    refuse("too_large", `The file is larger than the limit of ${formatBytes(FILE_MAX_BYTES)}.`);
  unwrap(await session.countFile(Number(declared)));
  await project.bucket().put(key, request.body ?? "", { onlyIf: { etagDoesNotMatch: "*" } });
  return new Response(null, { status: 204 });
}
