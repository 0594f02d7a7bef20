import { createHash } from "node:crypto";
import { createWriteStream, lstatSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { createSync } from "tar";
import { BUNDLE_MAX_BYTES, formatBytes, MIB } from "../../core/limits.ts";
import { fail } from "./problems.ts";
import { walk } from "./project.ts";

/** Every file gets this time, so that a commit always packs to the same bytes. */
const FILE_TIME = new Date("2000-01-01T00:00:00Z");

/** Each write to gzip is a trip to another thread, and tar writes twice for each small file. */
function* inLargeChunks(chunks: Iterable<Uint8Array>): Generator<Buffer> {
  const held: Uint8Array[] = [];
  let bytes = 0;
  for (const chunk of chunks) {
    held.push(chunk);
    bytes += chunk.length;
    if (bytes < MIB) continue;
    yield Buffer.concat(held.splice(0));
    bytes = 0;
  }
  yield Buffer.concat(held);
}

/** Packs the project as it is on disk, and gives the archive's SHA-256. */
export async function writeArchive(root: string, leftOut: string[], archivePath: string): Promise<string> {
  const files: string[] = [];
  let bytes = 0;
  for (const [file] of walk(root, "", () => true)) {
    if (leftOut.includes(file)) continue;
    bytes += lstatSync(join(root, file)).size;
    if (bytes > BUNDLE_MAX_BYTES) {
      const limit = formatBytes(BUNDLE_MAX_BYTES);
      fail(`The project's files and packages come to more than ${limit}. Remove large files or dependencies.`);
    }
    // To tar, "@name" is an archive to copy entries from.
    files.push(file.replace(/^@/, "./@"));
  }
  const pack = createSync({ cwd: root, portable: true, noDirRecurse: true, mtime: FILE_TIME, strict: true }, files);
  const hash = createHash("sha256");
  const gzip = createGzip().on("data", (chunk) => hash.update(chunk));
  await pipeline(inLargeChunks(pack), gzip, createWriteStream(archivePath));
  return hash.digest("hex");
}
