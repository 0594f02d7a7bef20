// Panning is the browser's own scrolling, so wheels, fingers and focus all work, and nothing renders on the way.
import { Maximize2, Minus, Plus, Scan } from "lucide-react";
import {
  type KeyboardEvent,
  type PointerEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useRef,
} from "react";
import { Button } from "../kit/index.ts";
import type { Drawing } from "./layout.ts";

const ZOOM_STEP = 1.25;
const ZOOM_MAX = 2;
/** Smaller text cannot be read, so a graph opens at no less. */
const OPENING_ZOOM_MIN = 0.75;
/** But on a phone, small and whole reads better than cut off at both sides. */
const WHOLE_WIDTH_ZOOM_MIN = 0.55;
const DRAG_MIN_PIXELS = 4;

interface ViewportProps extends Pick<Drawing, "width" | "height" | "spine"> {
  /** How far down it opens. */
  top: number;
  label: string;
  children: ReactNode;
}

export function Viewport({ width, height, spine, top, label, children }: ViewportProps): ReactNode {
  const scroller = useRef<HTMLElement>(null);
  const sheet = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const state = useRef({ zoom: 1, openedZoom: 1, dragged: 0, pinch: 0 }).current;

  function fittingZoom(): number {
    const { clientWidth = width, clientHeight = height } = scroller.current ?? {};
    return Math.min(1, clientWidth / width, clientHeight / height);
  }

  /** The point under `around`, by default the middle, stays where it is. */
  function zoomTo(wanted: number, around?: { x: number; y: number }): void {
    if (!scroller.current || !sheet.current || !content.current) return;
    const zoom = Math.min(ZOOM_MAX, Math.max(Math.min(0.25, fittingZoom()), wanted));
    const view = scroller.current.getBoundingClientRect();
    const { x, y } = around ?? { x: view.x + view.width / 2, y: view.y + view.height / 2 };
    const before = sheet.current.getBoundingClientRect();
    Object.assign(sheet.current.style, {
      width: `${Math.floor(width * zoom)}px`,
      height: `${Math.floor(height * zoom)}px`,
    });
    content.current.style.scale = String(zoom);
    const after = sheet.current.getBoundingClientRect();
    const growth = zoom / state.zoom;
    scroller.current.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
    state.zoom = zoom;
  }

  function openingZoom(): number {
    const [fitting, across] = [fittingZoom(), Math.min(1, (scroller.current?.clientWidth ?? width) / width)];
    return fitting >= OPENING_ZOOM_MIN ? fitting : across >= WHOLE_WIDTH_ZOOM_MIN ? across : OPENING_ZOOM_MIN;
  }

  /** `y` is of the drawing, and comes to the top. */
  const openAt = useEffectEvent((y: number) => {
    zoomTo(openingZoom());
    state.openedZoom = state.zoom;
    scroller.current?.scrollTo(spine * state.zoom - scroller.current.clientWidth / 2, y * state.zoom);
  });
  const open = useEffectEvent(() => openAt(top - 32));
  // biome-ignore lint/correctness/useExhaustiveDependencies: A drawing of another size is opened afresh.
  useLayoutEffect(() => open(), [width, height]);

  // Turning a phone or going full screen fits it again, unless its reader has zoomed. The panel's opening does not.
  useEffect(() => {
    const frame = scroller.current?.closest(".fw-graph");
    let frameWidth = frame?.clientWidth;
    const observer = new ResizeObserver(() => {
      if (frame?.clientWidth !== frameWidth && state.zoom === state.openedZoom)
        openAt((scroller.current?.scrollTop ?? 0) / state.zoom);
      frameWidth = frame?.clientWidth;
    });
    if (frame) observer.observe(frame);
    return () => observer.disconnect();
  }, [state]);

  // A trackpad's pinch arrives as a wheel with Ctrl.
  const onWheel = useEffectEvent((event: WheelEvent) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomTo(state.zoom * Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), event);
  });
  const onTouch = useEffectEvent((event: TouchEvent) => {
    const [one, other] = Array.from(event.touches);
    const apart = one && other ? Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) : 0;
    if (one && other && state.pinch > 0 && event.type === "touchmove")
      zoomTo((state.zoom * apart) / state.pinch, {
        x: (one.clientX + other.clientX) / 2,
        y: (one.clientY + other.clientY) / 2,
      });
    state.pinch = apart;
  });
  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    // React's own wheel listener is passive, and could not keep the page from zooming.
    scroller.current?.addEventListener("wheel", (event) => onWheel(event), { signal, passive: false });
    for (const type of ["touchstart", "touchmove"] as const)
      scroller.current?.addEventListener(type, (event) => onTouch(event), { signal, passive: true });
    return () => left.abort();
  }, []);

  function drag(event: PointerEvent<HTMLElement>): void {
    if (event.pointerType !== "mouse" || event.buttons !== 1) return;
    state.dragged += Math.hypot(event.movementX, event.movementY);
    if (state.dragged < DRAG_MIN_PIXELS) return;
    // With the pointer captured, letting go over a node does not choose it.
    event.currentTarget.setPointerCapture(event.pointerId);
    scroller.current?.scrollBy(-event.movementX, -event.movementY);
  }

  function toggleFullScreen(): void {
    void (document.fullscreenElement
      ? document.exitFullscreen()
      : scroller.current?.closest(".fw-graph")?.requestFullscreen());
  }

  function zoomByKey({ key, ctrlKey, metaKey }: KeyboardEvent): void {
    if (ctrlKey || metaKey) return;
    if (key === "+" || key === "=") zoomTo(state.zoom * ZOOM_STEP);
    if (key === "-") zoomTo(state.zoom / ZOOM_STEP);
    if (key === "0") zoomTo(fittingZoom());
  }

  return (
    <div className="fw-graph-view">
      <section ref={scroller} className="fw-graph-scroller" aria-label={label} onKeyDown={zoomByKey}>
        <div
          className="fw-graph-ground"
          onPointerDown={() => {
            state.dragged = 0;
          }}
          onPointerMove={drag}
        >
          <div ref={sheet} className="fw-graph-sheet">
            <div ref={content} className="fw-graph-content" style={{ width, height }}>
              {children}
            </div>
          </div>
        </div>
      </section>
      <div className="fw-graph-tools">
        <Button isSmall tone="quiet" icon={Minus} label="Zoom out" onClick={() => zoomTo(state.zoom / ZOOM_STEP)} />
        <Button isSmall tone="quiet" icon={Plus} label="Zoom in" onClick={() => zoomTo(state.zoom * ZOOM_STEP)} />
        <Button isSmall tone="quiet" icon={Scan} label="Fit to view" onClick={() => zoomTo(fittingZoom())} />
        {document.fullscreenEnabled && (
          <Button isSmall tone="quiet" icon={Maximize2} label="Full screen" onClick={toggleFullScreen} />
        )}
      </div>
    </div>
  );
}
