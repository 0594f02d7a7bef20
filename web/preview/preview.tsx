// Files shown as what they are. Each kind's library is loaded when one is first shown.
import "./preview.css";
import { type ComponentType, lazy, type ReactNode, Suspense } from "react";
import { Loading } from "../../sdk/react/kit/index.ts";
import { extensionOf, imageTypeOf, type PreviewProps } from "./file.ts";
import { Picture } from "./picture.tsx";

const MarkdownFile = lazy(() => import("./markdown-file.tsx"));

const VIEWS = new Map<string, ComponentType<PreviewProps>>([
  ["md", MarkdownFile],
  ["markdown", MarkdownFile],
  ["ipynb", lazy(() => import("./notebook.tsx"))],
  ["pdf", lazy(() => import("./pdf.tsx"))],
]);

const viewOf = (path: string): ComponentType<PreviewProps> | undefined =>
  imageTypeOf(path) ? Picture : VIEWS.get(extensionOf(path));

export const hasPreview = (path: string): boolean => viewOf(path) !== undefined;

export function Preview(props: PreviewProps): ReactNode {
  const View = viewOf(props.path);
  return (
    <div className="preview">
      <Suspense fallback={<Loading />}>{View && <View {...props} />}</Suspense>
    </div>
  );
}
