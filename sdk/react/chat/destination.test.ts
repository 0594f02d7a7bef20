import { expect, test } from "vitest";
import { destinationOf } from "./destination.ts";

const SERVER = "https://work.example";

test.each([
  ["/projects/prj_1/runs?status=failed", "console"],
  ["https://work.example/inbox", "console"],
  ["https://work.example/projects/../api/me", "outside"],
  ["/sign-in?next=/projects", "outside"],
  ["/projectsandmore", "outside"],
  ["//other.example/projects", "outside"],
  ["/\\other.example/projects", "outside"],
  ["https://work.example@other.example/projects", "outside"],
  ["http://work.example/projects", "outside"],
  ["mailto:help@other.example", "outside"],
  ["blob:https://work.example/projects", "none"],
  [" JavaScript:alert(1)", "none"],
  ["data:text/html,hello", "none"],
  ["README.md", "none"],
])("%s leads to %s", (href, kind) => {
  expect(destinationOf(href, SERVER).kind).toBe(kind);
});
