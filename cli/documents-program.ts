// The commands for documents and their publications, with their arguments and their help.
import { type Command, Option } from "commander";
import { expiry, nonEmpty, wholeNumber } from "./arguments.ts";
import { deleteDocument, getDocument, listDocuments, putDocument, search, showHistory } from "./commands/documents.ts";
import { addGuest, listPublications, publish, revoke } from "./commands/publications.ts";

const DEFAULT_MATCH_COUNT = 20;

const version = wholeNumber(0, 2 ** 31 - 1);

export function addDocumentCommands(program: Command): void {
  const IF_VERSION = "only if this is its latest version; 0: only if it does not exist";
  const documents = program.command("documents").description("read, write and search the project's documents");
  documents
    .command("list [prefix]", { isDefault: true })
    .description("list the documents whose paths start with the prefix (the default)")
    .action((prefix, _options, command) => listDocuments(prefix, command.optsWithGlobals()));
  documents
    .command("get <path> [file]")
    .description("write a document's bytes to a file, or to stdout")
    .option("--at <version>", "that version (default: the latest)", version)
    .action((path, file, _options, command) => getDocument(path, file, command.optsWithGlobals()));
  documents
    .command("put <path> <file>")
    .description("store a file, or with - stdin, as a new version of a document under store/")
    .option("--if-version <version>", IF_VERSION, version)
    .option("--content-type <type>", "its media type (default: by the path's extension)", nonEmpty)
    .action((path, file, _options, command) => putDocument(path, file, command.optsWithGlobals()));
  documents
    .command("delete <path>")
    .description("delete a document; its history stays")
    .option("--if-version <version>", "only if this is its latest version", version)
    .action((path, _options, command) => deleteDocument(path, command.optsWithGlobals()));
  documents
    .command("history <path>")
    .description("list a document's versions, newest first")
    .action((path, _options, command) => showHistory(path, command.optsWithGlobals()));
  documents
    .command("search <query>")
    .description("find the documents that hold all of these words")
    .option("--pattern", "take the query as a regular expression")
    .option("--prefix <prefix>", "only paths that start with this", nonEmpty)
    .option("--limit <number>", "how many", wholeNumber(1, 100_000), DEFAULT_MATCH_COUNT)
    .action((query, _options, command) => search(query, command.optsWithGlobals()));

  const publications = program.command("publications").description("give documents and folders revocable links");
  publications
    .command("list", { isDefault: true })
    .description("list the publications, with their guests (the default)")
    .action((_options, command) => listPublications(command.optsWithGlobals()));
  publications
    .command("create <path>")
    .description("publish a document or a folder, by default for the project's members, and print its link")
    .option("--guest <name>", "for this guest; repeat it for more", (name, all: string[] = []) => [...all, name])
    .addOption(new Option("--anyone", "for anyone who has the link").conflicts("guest"))
    .option("--expires-in <duration>", "such as 12h or 90d (default: never)", expiry)
    .action((path, _options, command) => publish(path, command.optsWithGlobals()));
  publications
    .command("add-guest <id> <name>")
    .description("print a personal link for one more guest")
    .action((id, name, _options, command) => addGuest(id, name, command.optsWithGlobals()));
  publications
    .command("revoke <id>")
    .description("revoke a publication, with all of its links")
    .option("--guest <guest-id>", "only that guest's link", nonEmpty)
    .action((id, _options, command) => revoke(id, command.optsWithGlobals()));
}
