// A session's files in R2: attachments, the whole of texts that were cut, and saved conversations. A line of forks
// keeps them together, under names that cannot be guessed, so a fork copies nothing.
import type { WorkspaceKind } from "../../core/agents/workspace.ts";
import { refuse, unwrap } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { ATTACHMENT_MAX_BYTES, formatBytes } from "../../core/limits.ts";
import { keyOfFile } from "../../core/sessions/files.ts";
import type { Attachment } from "../../core/sessions/items.ts";
import type { SessionInfo } from "../../core/sessions/state.ts";
import { Upload } from "../../core/upload.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

function refuseUnknownFile(name: string): never {
  refuse("not_found", `This session has no file "${name}".`);
}

export async function readFile(
  project: ProjectHandle,
  workspace: WorkspaceKind,
  name: string,
): Promise<ReadableStream> {
  return ((await project.bucket().get(keyOfFile(project, workspace, name))) ?? refuseUnknownFile(name)).body;
}

export async function storeAttachment(
  project: ProjectHandle,
  { id, workspace }: SessionInfo,
  body: AsyncIterable<Uint8Array>,
): Promise<string> {
  const file = newId("att");
  const upload = new Upload(project.bucket(), keyOfFile(project, workspace, file));
  let size = 0;
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > ATTACHMENT_MAX_BYTES)
        refuse("too_large", `The attachment is larger than the limit of ${formatBytes(ATTACHMENT_MAX_BYTES)}.`);
      await upload.write(chunk);
    }
    unwrap(await project.session(id).countFile(size));
    await upload.finish();
  } finally {
    await upload.abandon();
  }
  return file;
}

export async function checkAttachments(
  project: ProjectHandle,
  workspace: WorkspaceKind,
  all: Attachment[],
): Promise<void> {
  for (const { file } of all)
    if (!(await project.bucket().head(keyOfFile(project, workspace, file)))) refuseUnknownFile(file);
}
