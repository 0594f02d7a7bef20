// Writing, reading and searching among 100,000 documents of 2,000 customers. It runs only when named.
import assert from "node:assert/strict";
import { join } from "node:path";
import { openEmbedded } from "../cli/stack/postgres/embedded-backend.ts";
import { schemaOfRegion } from "../cli/stack/postgres/schemas.ts";
import { TERMS_FORMAT, termsOf } from "../core/documents/terms.ts";
import { createClient } from "../sdk/client/index.ts";
import { measure, report } from "./measure.ts";
import type { BenchProject } from "./project.ts";
import type { BenchStack } from "./stack.ts";

const DOCUMENTS = 100_000;
const CUSTOMERS = 2000;
const WORDS_A_DOCUMENT = 60;
const VOCABULARY = 50_000;
const PAGE = 20;

/** A fixed sequence, so that every run searches the same texts. */
function randomFrom(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

const WORDS = Array.from({ length: VOCABULARY }, (_, rank) => {
  const random = randomFrom(rank);
  const pick = (letters: string): string => letters.charAt(random() * letters.length);
  return Array.from({ length: 2 + (rank % 3) }, () => pick("bcdfghklmnprstvw") + pick("aeiou")).join("");
});

const pathOf = (n: number): string => `store/customers/c${n % CUSTOMERS}/note-${n}.md`;

/** Words by Zipf's law, and some that all documents have, one in 10, one in 50, and this one alone. */
function textOf(n: number): string {
  const random = randomFrom(n);
  const words = Array.from({ length: WORDS_A_DOCUMENT }, () => WORDS[Math.floor(VOCABULARY ** random()) - 1]);
  const note = Math.floor(n / CUSTOMERS);
  if (note % 10 === 3) words.push("reminder");
  return `${words.join(" ")}\nThe invoice REF${DOCUMENTS + n} is ${note === 7 ? "overdue" : "paid"}.\n`;
}

/** Straight into the table, with the terms that a write gives, and with the indexes built afterwards. */
async function fill(stack: BenchStack, projectId: string): Promise<void> {
  await stack.stop();
  const database = await openEmbedded(join(stack.dataDir, "postgres"));
  await database.withSession(async (session) => {
    await session.script(`SET search_path TO "${schemaOfRegion("local")}"`);
    const indexes = await session.execute({
      query: "SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'documents_by_%'",
      params: [],
    });
    for (const [name] of indexes.rows) await session.script(`DROP INDEX ${name}`);
    for (let first = 0; first < DOCUMENTS; first += 1000) {
      const rows = Array.from({ length: 1000 }, (_, index) => {
        const [path, text] = [pathOf(first + index), textOf(first + index)];
        return { path, text, ...termsOf(projectId, path, text) };
      });
      await session.execute({
        query: `INSERT INTO documents (project_id, path, version, is_deleted, size, content_type, digest, terms_format, words, grams, searched_text)
          SELECT $1, path, 1, false, length(text), 'text/markdown', repeat(md5(text), 2), ${TERMS_FORMAT}, words, grams, text
          FROM json_to_recordset($2) AS rows (path text, text text, words tsvector, grams tsvector)`,
        params: [projectId, JSON.stringify(rows)],
      });
      await session.script("CHECKPOINT");
    }
    await session.script("SET maintenance_work_mem = '256MB'");
    for (const [, definition] of indexes.rows) await session.script(String(definition));
    await session.script("ANALYZE documents");
  });
  await database.close();
  await stack.start();
}

export async function documents({ client, projectId }: BenchProject, stack: BenchStack): Promise<void> {
  const role = { version: 1, name: "Reader", documents: ["store/customers/{customer}/**"] };
  const files = { ".work/roles/reader.json": JSON.stringify(role) };
  await client.commits.create({ projectId, message: "Add a role", files });
  const grants = { customer: ["c1234"] };
  const { token } = await client.tokens.create({ projectId, name: "Customer", roles: ["reader"], grants });
  await fill(stack, projectId);

  for (const [who, { documents }, reminders, overdue] of [
    ["owner", client, PAGE, PAGE],
    ["customer", createClient({ url: stack.url, token }), 5, 1],
  ] as const) {
    for (const [label, mode, query, count] of [
      ["a word in all", "text", "invoice", PAGE],
      ["two words in all", "text", "the invoice", PAGE],
      ["a word in 10,000", "text", "reminder", reminders],
      ["a word in 2,000", "text", "overdue", overdue],
      ["a word in one", "text", "REF151234", 1],
      ["a pattern in all", "pattern", "invoice REF\\d+", PAGE],
      ["a pattern in 2,000", "pattern", "(?i)OVERDUE\\.$", overdue],
      ["a pattern in one", "pattern", "REF151234 is \\w+", 1],
    ] as const) {
      const { p50Ms } = await measure({ count: 30 }, async () => {
        assert.equal((await documents.search({ projectId, query, mode, limit: PAGE })).items.length, count);
      });
      report(`Search of 100,000 as ${who}, ${label}, p50`, p50Ms, "ms");
    }
    const list = await measure({ count: 30 }, async () =>
      assert.equal((await documents.list({ projectId })).items.length, 50),
    );
    report(`A page of 50 of them as ${who}, p50`, list.p50Ms, "ms");
  }
  const written = await measure({ count: 300 }, (n) =>
    client.documents.write({ projectId, path: `store/new/${n}`, text: textOf(n) }),
  );
  report("Write of one more, p50", written.p50Ms, "ms");
  report("Write of one more, p99", written.p99Ms, "ms");
  const read = await measure({ count: 300 }, async () =>
    assert.equal((await client.documents.read({ projectId, path: "store/new/0" })).text, textOf(0)),
  );
  report("Read of one, p50", read.p50Ms, "ms");
}
