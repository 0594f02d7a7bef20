// The `foldwork` command. It runs when it is imported.
import { formatFailure } from "./failure.ts";
import { notice } from "./output.ts";
import { program } from "./program.ts";

// The reader has had enough, as in `foldwork logs | head`.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  notice(formatFailure(error, program.opts()));
  process.exitCode = 1;
}
