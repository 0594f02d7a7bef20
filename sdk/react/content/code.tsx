import "./code.css";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { cut } from "../../../core/json.ts";
import { MIB } from "../../../core/limits.ts";
import { Button, CopyButton, classes, counted } from "../kit/index.ts";
import { useHighlightedLines } from "./highlight.tsx";

/** More are shown this many at a time, on request. */
const LINES_AT_ONCE = 2000;
/** Laying out more would hold up the page. Copying gives it all. */
const SHOWN_MAX_CHARACTERS = 2 * MIB;

export interface CodeProps {
  text: string;
  /** A language's name, or a file's path. */
  language?: string;
  /** The number of the text's first line. With it, lines are numbered. */
  firstLine?: number;
  /** The first and the last line to mark, which are scrolled to. */
  marked?: [from: number, through: number];
  /** It grows with its text, in place of scrolling past a screenful. */
  isWhole?: boolean;
}

export function Code({ text, language = "", firstLine, marked, isWhole }: CodeProps): ReactNode {
  const lines = useHighlightedLines(cut(text, SHOWN_MAX_CHARACTERS).replace(/\r?\n$/, ""), language);
  const [asked, setAsked] = useState(LINES_AT_ONCE);
  const [from = 0, through = 0] = marked ?? [];
  const offset = firstLine ?? 1;
  const shownCount = Math.max(asked, through - offset + 100);
  const scroller = useRef<HTMLPreElement>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: The marked line moves with these.
  useEffect(() => {
    const line = scroller.current?.querySelector<HTMLElement>("[data-marked]");
    if (isWhole) line?.scrollIntoView({ block: "center" });
    else if (line) scroller.current?.scrollTo({ top: line.offsetTop - scroller.current.clientHeight / 3 });
  }, [from, text, isWhole]);
  return (
    <div className={classes("fw-code", isWhole && "fw-whole")}>
      <pre ref={scroller} tabIndex={0}>
        <code>
          {lines.slice(0, shownCount).map((line, index) => (
            <span
              // biome-ignore lint/suspicious/noArrayIndexKey: A line has no other identity.
              key={index}
              className="fw-code-line"
              data-number={firstLine === undefined ? undefined : offset + index}
              data-marked={(offset + index >= from && offset + index <= through) || undefined}
            >
              {line}
              {"\n"}
            </span>
          ))}
        </code>
      </pre>
      {lines.length > shownCount && (
        <footer>
          <Button isSmall onClick={() => setAsked(shownCount + LINES_AT_ONCE)}>
            Show more of {counted(lines.length, "line")}
          </Button>
        </footer>
      )}
      <CopyButton text={text} />
    </div>
  );
}

export function Json({ value }: { value: unknown }): ReactNode {
  return <Code text={JSON.stringify(value ?? null, null, 2)} language="json" />;
}
