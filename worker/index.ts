import { createFoldwork } from "./server.ts";

const foldwork = createFoldwork();

export const { Edge, Project, Repository, Runs, Sandbox } = foldwork;

export default foldwork.app;
