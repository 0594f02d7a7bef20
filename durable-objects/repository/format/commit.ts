import { invariant } from "../../../core/errors.ts";

export interface Author {
  name: string;
  email: string;
}

/** What the commit graph keeps of a commit. */
export interface CommitLinks {
  treeId: string;
  parentIds: string[];
  committedAtSeconds: number;
}

/** As git does, leaves out the characters that would end the field. */
const identityField = (text: string): string => text.replace(/[<>\n\0]/g, "").trim();

export function encodeCommit(links: CommitLinks, author: Author, message: string): Buffer {
  const identity = `${identityField(author.name)} <${identityField(author.email)}> ${links.committedAtSeconds} +0000`;
  const lines = [
    `tree ${links.treeId}`,
    ...links.parentIds.map((id) => `parent ${id}`),
    `author ${identity}`,
    `committer ${identity}`,
    "",
    message.endsWith("\n") ? message : `${message}\n`,
  ];
  return Buffer.from(lines.join("\n"));
}

const HEADER = /^tree (\w{40})\n((?:parent \w{40}\n)*)author [^\n]*\ncommitter [^\n]*> (\d+) /;

export function parseCommit(content: Buffer): CommitLinks {
  const [, treeId, parents, seconds] = HEADER.exec(content.toString("latin1")) ?? [];
  invariant(treeId, "a stored commit is malformed");
  return { treeId, parentIds: parents?.match(/\w{40}/g) ?? [], committedAtSeconds: Number(seconds) };
}
