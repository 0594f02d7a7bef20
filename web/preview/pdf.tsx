// Pages are drawn on a canvas, so nothing in a PDF runs, and one is drawn only while it is near the screen.
import { GlobalWorkerOptions, getDocument, type PDFDocumentProxy } from "pdfjs-dist";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../core/errors.ts";
import { Loading, Note } from "../../sdk/react/kit/index.ts";
import type { PreviewProps } from "./file.ts";

/** The build gives it. A PDF is read in a worker, so one that takes long holds up nothing else. */
declare const PDF_WORKER_URL: string;
GlobalWorkerOptions.workerSrc = PDF_WORKER_URL;

const IMAGE_MAX_PIXELS = 64_000_000;
const PAGES_MAX_COUNT = 2000;
const CANVAS_MAX_PIXELS = 4096;

interface PageProps {
  pdf: PDFDocumentProxy;
  number: number;
}

function Drawing({ pdf, number, onShape }: PageProps & { onShape(ratio: number): void }): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [text, setText] = useState("");
  useEffect(() => {
    const target = canvas.current as HTMLCanvasElement;
    async function draw(): Promise<void> {
      const page = await pdf.getPage(number);
      if (!target.isConnected) return;
      const { width, height } = page.getViewport({ scale: 1 });
      onShape(width / height);
      const scale = Math.min((target.clientWidth * devicePixelRatio) / width, CANVAS_MAX_PIXELS / height);
      const viewport = page.getViewport({ scale });
      Object.assign(target, { width: viewport.width, height: viewport.height });
      await page.render({ canvas: target, viewport }).promise;
      setText((await page.getTextContent()).items.map((item) => ("str" in item ? item.str : "")).join(" "));
      page.cleanup();
    }
    draw().catch((error) => setText(`It cannot be drawn. ${messageOf(error)}`));
  }, [pdf, number, onShape]);
  return <canvas ref={canvas} role="img" aria-label={`Page ${number}. ${text}`} />;
}

/** A drawn page takes megabytes, so one that is scrolled away keeps only its shape. */
function PdfPage(props: PageProps): ReactNode {
  const sheet = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(false);
  const [aspectRatio, setAspectRatio] = useState(210 / 297);
  useEffect(() => {
    const watcher = new IntersectionObserver((entries) => setNear(entries.at(-1)?.isIntersecting ?? false), {
      scrollMargin: "600px",
    });
    watcher.observe(sheet.current as HTMLElement);
    return () => watcher.disconnect();
  }, []);
  return (
    <div ref={sheet} className="preview-page" style={{ aspectRatio }}>
      {isNear && <Drawing {...props} onShape={setAspectRatio} />}
    </div>
  );
}

export default function Pdf({ bytes }: PreviewProps): ReactNode {
  const [opened, setOpened] = useState<PDFDocumentProxy | string>();
  useEffect(() => {
    // It takes the buffer away from its owner, so it gets a copy.
    const task = getDocument({ data: bytes.slice(), useWasm: false, maxImageSize: IMAGE_MAX_PIXELS, verbosity: 0 });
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
