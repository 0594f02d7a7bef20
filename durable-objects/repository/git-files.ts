// `git fsck` reads .gitmodules and .gitattributes, and a host that runs it rejects all history after one bad version.
import { refuse } from "../../core/errors.ts";
import { GIT_FILE_LINE_MAX_BYTES } from "./limits.ts";
import { quote, standsFor } from "./names.ts";

/** What git allows in .gitmodules shrinks with its releases, so only these plain forms are let through. */
const PLAIN_SUBMODULE_LINES = [
  /^([#;].*)?$/,
  /^\[submodule "[^"\\]+"\]$/,
  /^path\s*=\s*[^-\s"\\][^"\\]*$/,
  /^url\s*=\s*((https?|ssh|git):\/\/([\w.-]+@)?[\w.-]+(:[1-9]\d{0,3})?\/|\w[\w.-]*@[\w.-]+:|(\.\.?\/)+)[\w~][\w./~+-]*$/,
  /^(branch|update|ignore|shallow|active|fetchRecurseSubmodules)\s*=\s*[\w./-]+$/,
];
const PARENT_DIRECTORY = /(?<!^url\s*=\s*[./]*)\.\./;

function isPlainSubmoduleLine(line: string): boolean {
  if (line.length > GIT_FILE_LINE_MAX_BYTES) return false;
  return PLAIN_SUBMODULE_LINES.some((form) => form.test(line)) && (/^[#;]/.test(line) || !PARENT_DIRECTORY.test(line));
}

function checkLines(path: string, text: string, isAllowed: (line: string) => boolean, fault: string): void {
  let number = 0;
  for (const [line] of text.matchAll(/[^\n]*\n?/g)) {
    number++;
    if (!isAllowed(line.replace("\n", ""))) refuse("invalid_request", `Line ${number} of ${quote(path)} ${fault}.`);
  }
}

export function checkGitFile(path: string, content: Buffer): void {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (standsFor(name, ".gitattributes")) {
    const fault = `is longer than the ${GIT_FILE_LINE_MAX_BYTES} bytes that git reads. Split it`;
    checkLines(path, content.toString("latin1"), (line) => line.length <= GIT_FILE_LINE_MAX_BYTES, fault);
  }
  if (standsFor(name, ".gitmodules")) {
    const fault =
      'may be rejected by git. Use [submodule "NAME"] sections with an unquoted path and an https, ssh or relative url';
    checkLines(path, content.toString(), (line) => isPlainSubmoduleLine(line.trim()), fault);
  }
}
