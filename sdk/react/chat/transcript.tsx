// The conversation. Only the rows in sight are in the page.
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown } from "lucide-react";
import { memo, type ReactNode, useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Badge, Button, Note } from "../kit/index.ts";
import { Activity, Fold, Step } from "./activity.tsx";
import { useChat } from "./context.ts";
import { Ending } from "./ending.tsx";
import { ItemView } from "./items.tsx";
import { outcomeOf, RequestCard } from "./request-card.tsx";
import { type Row, rowsOf } from "./rows.ts";
import type { LiveSession } from "./session.ts";

/** Within this of the end, the reader is at it. */
const END_PIXELS = 8;
/** Older items are loaded once the top is within this many screens. */
const AHEAD_SCREENS = 3;

function SettledRequest({ row, onToggle }: { row: Row & { kind: "request" }; onToggle(): void }): ReactNode {
  const { request, isOpen } = row;
  const sessionId = useChat().session.id;
  const [outcome, tone] = outcomeOf(request);
  return (
    <>
      <Fold isOpen={isOpen} onToggle={onToggle}>
        <Badge tone={tone}>{outcome}</Badge>
        <span className="fw-truncate">
          {(request.kind === "question" && request.response?.text) || request.text.slice(0, 300)}
        </span>
      </Fold>
      {isOpen && <RequestCard sessionId={sessionId} request={request} />}
    </>
  );
}

const RowView = memo(function RowView({ row, toggle }: { row: Row; toggle(key: string): void }): ReactNode {
  const folding = { isOpen: row.isOpen, onToggle: () => toggle(row.key) };
  switch (row.kind) {
    case "item":
      return <ItemView item={row.item} turn={row.turn} {...folding} />;
    case "activity":
      return <Activity steps={row.steps} {...folding} />;
    case "step":
      return <Step item={row.item} {...folding} />;
    case "request":
      return <SettledRequest row={row} onToggle={folding.onToggle} />;
    case "ending":
      return <Ending turn={row.turn} {...folding} />;
  }
});

const isAtEnd = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement): boolean =>
  scrollHeight - scrollTop - clientHeight <= END_PIXELS;

export interface TranscriptProps {
  live: LiveSession;
  /** Whenever it changes, the reader is taken to the end. */
  sentCount: number;
}

export function Transcript({ live, sentCount }: TranscriptProps): ReactNode {
  const { turns, items, requests } = useChat().session;
  const [opened, setOpened] = useState(() => new Set<string>());
  const rows = useMemo(() => rowsOf({ turns, items, requests }, opened), [turns, items, requests, opened]);
  const scroller = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index) => (rows[index]?.kind === "item" ? 80 : 36),
    anchorTo: "end",
    overscan: 6,
    paddingStart: 16,
    paddingEnd: 16,
  });

  // The virtualizer follows only a new last row, and a turn grows above its own.
  const reader = useRef({ isFollowing: true, top: 0 }).current;
  const [isAway, setAway] = useState(false);
  const follow = useCallback(
    (isFollowing: boolean) => {
      const element = scroller.current;
      if (!element) return;
      if (isFollowing && !isAtEnd(element)) element.scrollTop = element.scrollHeight;
      reader.isFollowing = isAtEnd(element);
      reader.top = element.scrollTop;
      setAway(!reader.isFollowing);
    },
    [reader],
  );
  const onScroll = (): void => follow(reader.isFollowing && (scroller.current?.scrollTop ?? 0) >= reader.top - 1);
  const totalSize = virtualizer.getTotalSize();
  // biome-ignore lint/correctness/useExhaustiveDependencies: The end moves with the size.
  useLayoutEffect(() => follow(reader.isFollowing), [follow, reader, totalSize]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: It is the change that counts.
  useLayoutEffect(() => follow(true), [follow, sentCount]);
  useEffect(() => {
    const observer = new ResizeObserver(() => follow(reader.isFollowing));
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, [follow, reader]);

  const toggle = useCallback(
    (key: string) => {
      // What was clicked stays where it is.
      reader.isFollowing = false;
      setOpened((keys) => keys.symmetricDifference(new Set([key])));
    },
    [reader],
  );

  const { hasOlder, olderError, loadOlder } = live;
  useEffect(() => {
    const element = scroller.current;
    if (element && hasOlder && !olderError && element.scrollTop < element.clientHeight * AHEAD_SCREENS) loadOlder();
  });

  return (
    <div className="fw-chat-transcript">
      <section ref={scroller} className="fw-chat-scroller" aria-label="Conversation" tabIndex={0} onScroll={onScroll}>
        <div className="fw-chat-rows" style={{ height: totalSize }}>
          {virtualizer.getVirtualItems().map(({ key, index, start }) => {
            const row = rows[index] as Row;
            return (
              <div
                key={key}
                ref={virtualizer.measureElement}
                data-index={index}
                data-kind={row.kind}
                style={{ top: start }}
              >
                <RowView row={row} toggle={toggle} />
              </div>
            );
          })}
        </div>
      </section>
      {olderError && (
        <Note
          tone="danger"
          action={
            <Button isSmall onClick={loadOlder}>
              Try again
            </Button>
          }
        >
          The earlier messages did not load. {olderError.message}
        </Note>
      )}
      {isAway && (
        <Button className="fw-chat-jump" icon={ArrowDown} label="Go to the end" onClick={() => follow(true)} />
      )}
    </div>
  );
}
