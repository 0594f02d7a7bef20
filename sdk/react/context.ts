import { createContext, use } from "react";
import { invariant } from "../../core/errors.ts";
import type { Client } from "../client/client.ts";
import type { Connection } from "./connection.ts";

export interface Foldwork {
  url: string;
  client: Client;
  connection: Connection;
  /** Shows one of the console's `paths` in this page. Without it, links lead to the console. */
  navigate: ((path: string) => void) | undefined;
}

export const FoldworkContext = createContext<Foldwork | undefined>(undefined);

/** Hooks below it act on this project, unless their input names another. */
export const ProjectContext = createContext<string | undefined>(undefined);

export function useFoldwork(): Foldwork {
  const foldwork = use(FoldworkContext);
  invariant(foldwork, "Foldwork's hooks and components need a <FoldworkProvider> above them");
  return foldwork;
}

export function useProjectId(): string {
  const projectId = use(ProjectContext);
  invariant(projectId, "this needs a projectId on <FoldworkProvider>, or a <ProjectContext> above it");
  return projectId;
}
