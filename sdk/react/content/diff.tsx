import "./code.css";
import "./diff.css";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { FileDifference } from "../../../core/operations/history.ts";
import { Badge, Button, classes, counted } from "../kit/index.ts";
import { useHighlightedLines } from "./highlight.tsx";
import { type PatchLine, type SideBySide, sideBySide } from "./patch.ts";

const ROWS_AT_ONCE = 500;
/** Those after these begin folded, so a large change opens at once. */
export const OPEN_FILES_COUNT = 10;

const OMITTED = { binary: "This file is not text.", too_large: "This change is too large to show." };

function Rows({ path, sides: { rows, texts } }: { path: string; sides: SideBySide }): ReactNode {
  const [shownCount, setShownCount] = useState(ROWS_AT_ONCE);
  const lines = {
    before: useHighlightedLines(texts.before.join("\n"), path),
    after: useHighlightedLines(texts.after.join("\n"), path),
  };
  const cell = (side: "before" | "after", line: PatchLine | undefined): ReactNode => {
    const Tag = line?.isChanged ? (side === "before" ? "del" : "ins") : "span";
    return (
      texts[side].length > 0 && (
        <Tag data-side={side} data-number={line?.number}>
          {line && <span>{lines[side][line.index]}</span>}
        </Tag>
      )
    );
  };
  return (
    <div className="fw-diff-rows">
      {rows.slice(0, shownCount).map(({ before, after, followsGap }) => (
        <div key={`${before?.number} ${after?.number}`} className={classes("fw-diff-row", followsGap && "fw-diff-gap")}>
          {cell("before", before)}
          {cell("after", after)}
        </div>
      ))}
      {rows.length > shownCount && (
        <footer>
          <Button isSmall onClick={() => setShownCount(shownCount + ROWS_AT_ONCE)}>
            Show more of {counted(rows.length, "line")}
          </Button>
        </footer>
      )}
    </div>
  );
}

export function FileDiff({ file, beginsOpen }: { file: FileDifference; beginsOpen: boolean }): ReactNode {
  const { path, before, after, patch = "", omitted } = file;
  const [isOpen, setOpen] = useState(beginsOpen);
  const sides = useMemo(() => sideBySide(patch), [patch]);
  const instead = omitted
    ? OMITTED[omitted]
    : before && after
      ? `Its mode went from ${before.mode} to ${after.mode}.`
      : "It is empty.";
  return (
    <details className="fw-diff" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight />
        <span className="fw-mono fw-grow fw-truncate">{path}</span>
        {!before && <Badge tone="success">New</Badge>}
        {!after && <Badge tone="danger">Deleted</Badge>}
        {sides.added > 0 && <span data-tone="success">+{sides.added}</span>}
        {sides.removed > 0 && <span data-tone="danger">−{sides.removed}</span>}
      </summary>
      {isOpen && (sides.rows.length > 0 ? <Rows path={path} sides={sides} /> : <p className="fw-muted">{instead}</p>)}
    </details>
  );
}

/** Side by side where there is room, and else one above the other. */
export function Diff({ files }: { files: FileDifference[] }): ReactNode {
  return (
    <div className="fw-stack">
      {files.map((file, index) => (
        <FileDiff key={file.path} file={file} beginsOpen={index < OPEN_FILES_COUNT} />
      ))}
    </div>
  );
}
