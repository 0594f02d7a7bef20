import "./workflows.css";
import { lazy, type ReactNode } from "react";
import { useSectionSegments } from "../shell/location.ts";
import { WorkflowList } from "./list.tsx";

const WorkflowPage = lazy(() => import("./workflow.tsx"));

export default function Workflows(): ReactNode {
  const [name, page] = useSectionSegments();
  return name ? <WorkflowPage key={name} {...{ name, page }} /> : <WorkflowList />;
}
