import type { ReactNode } from "react";
import { useSearchFields, useSectionSegments } from "../shell/location.ts";
import { DocumentPage } from "./document.tsx";
import { DocumentList } from "./list.tsx";
import { SharedLinks } from "./sharing.tsx";

export default function Documents(): ReactNode {
  const path = useSectionSegments().join("/");
  const { view } = useSearchFields();
  if (path) return <DocumentPage key={path} path={path} />;
  return view === "links" ? <SharedLinks /> : <DocumentList />;
}
