import type { ReactNode } from "react";
import { useAccess } from "../../sdk/react/access.ts";
import { useSectionSegments } from "../shell/location.ts";
import { NotFound } from "../shell/page.tsx";
import { Branch, Branches } from "./branches.tsx";
import { Commit, Commits } from "./commits.tsx";
import { Deployments } from "./deployments.tsx";
import { Remote } from "./remote.tsx";

export default function History(): ReactNode {
  const [page, name] = useSectionSegments();
  if (!useAccess().can("program:read"))
    return <NotFound>Your roles do not let you see this project's history.</NotFound>;
  if (page === "branches") return name ? <Branch key={name} name={name} /> : <Branches />;
  if (page === "deployments") return <Deployments />;
  if (page === "remote") return <Remote />;
  return page ? <Commit sha={page} /> : <Commits />;
}
