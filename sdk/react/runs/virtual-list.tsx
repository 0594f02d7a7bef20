import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useCallback, useRef } from "react";

interface VirtualListProps<Item> {
  label: string;
  items: readonly Item[];
  keyOf(item: Item): string | number;
  /** A guess, in pixels. Each row is measured. */
  rowHeight: number;
  /** While it is scrolled to its end, it stays there as items are added. */
  follows?: boolean;
  children(item: Item): ReactNode;
}

/** It grows to a screenful, and then scrolls, with only the rows in view drawn. */
export function VirtualList<Item>({
  label,
  items,
  keyOf,
  rowHeight,
  follows,
  children,
}: VirtualListProps<Item>): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    // biome-ignore lint/correctness/useExhaustiveDependencies: A new function has every row's place worked out again.
    getItemKey: useCallback((index: number) => keyOf(items[index] as Item), [items]),
    overscan: 10,
    anchorTo: follows ? "end" : "start",
    followOnAppend: follows,
    useAnimationFrameWithResizeObserver: true,
    useFlushSync: false,
  });
  return (
    <section ref={scroller} className="fw-virtual" aria-label={label} tabIndex={0}>
      <ol style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ key, index, start }) => (
          <li key={key} ref={virtualizer.measureElement} data-index={index} style={{ top: start }}>
            {children(items[index] as Item)}
          </li>
        ))}
      </ol>
    </section>
  );
}
