import { structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import type { DocumentView } from "../../core/operations/documents.ts";
import { Diff } from "../../sdk/react/content/diff.tsx";
import { Loaded, Note } from "../../sdk/react/kit/index.ts";
import { SHOWN_MAX_BYTES, textIn, useBytes } from "./bytes.ts";

const DIFF_MAX_MS = 1000;

function Compared({ path, before, after }: { path: string; before: Uint8Array; after: string }): ReactNode {
  const patch = useMemo(() => {
    const earlier = textIn(before);
    const hunks =
      earlier === undefined
        ? undefined
        : structuredPatch("", "", earlier, after, "", "", { timeout: DIFF_MAX_MS })?.hunks;
    return hunks
      ?.map(({ oldStart, newStart, lines }) => `@@ -${oldStart} +${newStart} @@\n${lines.join("\n")}`)
      .join("\n");
  }, [before, after]);
  if (patch === undefined) return <Note>These two versions cannot be compared.</Note>;
  const side = { mode: "", sha: "" };
  return patch ? <Diff files={[{ path, before: side, after: side, patch }]} /> : <Note>Its text did not change.</Note>;
}

export default function Changes({ previous, text }: { previous: DocumentView; text: string }): ReactNode {
  const bytes = useBytes(previous);
  if (previous.size > SHOWN_MAX_BYTES) return <Note>The version before is too large to compare.</Note>;
  if (previous.isDeleted) return <Compared path={previous.path} before={new Uint8Array()} after={text} />;
  return <Loaded query={bytes}>{(before) => <Compared path={previous.path} before={before} after={text} />}</Loaded>;
}
