// Pages are drawn on a canvas, so nothing in a PDF runs, and one is drawn only once it is near the screen.
import "pdfjs-dist/build/pdf.worker.mjs";
import { getDocument, type PDFDocumentProxy } from "pdfjs-dist";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../core/errors.ts";
import { Loading, Note } from "../../sdk/react/kit/index.ts";
import type { PreviewProps } from "./file.ts";

const PAGES_MAX_COUNT = 2000;
const CANVAS_MAX_PIXELS = 4096;

function PdfPage({ pdf, number }: { pdf: PDFDocumentProxy; number: number }): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [text, setText] = useState("");
  useEffect(() => {
    const target = canvas.current as HTMLCanvasElement;
    async function draw(): Promise<void> {
      const page = await pdf.getPage(number);
      const { width, height } = page.getViewport({ scale: 1 });
      const scale = Math.min((target.clientWidth * devicePixelRatio) / width, CANVAS_MAX_PIXELS / height);
      const viewport = page.getViewport({ scale });
      Object.assign(target, { width: viewport.width, height: viewport.height });
      await page.render({ canvas: target, viewport }).promise;
      setText((await page.getTextContent()).items.map((item) => ("str" in item ? item.str : "")).join(" "));
    }
    const watcher = new IntersectionObserver(
      (entries) => {
        if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
        watcher.disconnect();
        draw().catch((error) => setText(`It cannot be drawn. ${messageOf(error)}`));
      },
      { rootMargin: "600px" },
    );
    watcher.observe(target);
    return () => watcher.disconnect();
  }, [pdf, number]);
  return (
    <canvas
      ref={canvas}
      className="preview-page"
      width={210}
      height={297}
      role="img"
      aria-label={`Page ${number}. ${text}`}
    />
  );
}

export default function Pdf({ bytes }: PreviewProps): ReactNode {
  const [opened, setOpened] = useState<PDFDocumentProxy | string>();
  useEffect(() => {
    // It takes the buffer away from its owner, so it gets a copy.
    const task = getDocument({ data: bytes.slice(), useWasm: false, verbosity: 0 });
    task.promise.then(setOpened, (error) => task.destroyed || setOpened(messageOf(error)));
    return () => {
      setOpened(undefined);
      void task.destroy();
    };
  }, [bytes]);
  if (opened === undefined) return <Loading />;
  if (typeof opened === "string") return <Note tone="warning">This PDF cannot be shown. {opened}</Note>;
  const numbers = Array.from({ length: Math.min(opened.numPages, PAGES_MAX_COUNT) }, (_, index) => index + 1);
  return (
    <>
      {numbers.map((number) => (
        <PdfPage key={number} pdf={opened} number={number} />
      ))}
      {opened.numPages > PAGES_MAX_COUNT && <Note>Download it to see the rest.</Note>}
    </>
  );
}
