import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { paths } from "../../../core/console-paths.ts";
import { useProjectId } from "../context.ts";
import { Link, Loaded } from "../kit/index.ts";
import { useCall } from "../operations.ts";
import { Code, type CodeProps } from "./code.tsx";

/** A file as it is at a commit, which never changes. */
export function useFileBytes(path: string, commitSha: string): UseQueryResult<Uint8Array<ArrayBuffer>> {
  const call = useCall();
  return useQuery({
    queryKey: ["files.read", useProjectId(), { path, ref: commitSha }],
    queryFn: async ({ signal }) => new Response(await call("files.read", { path, ref: commitSha }, { signal })).bytes(),
    staleTime: "static",
  });
}

/** Lines of a project's file, with a link to the whole. It needs `program:read`. */
export function Source({
  path,
  commitSha,
  marked,
}: { path: string; commitSha: string } & Pick<CodeProps, "marked">): ReactNode {
  const line = marked?.[0];
  return (
    <div className="fw-stack">
      <Link className="fw-mono fw-muted fw-truncate" to={paths.file(useProjectId(), path, { ref: commitSha, line })}>
        {path}
        {line && `:${line}`}
      </Link>
      <Loaded query={useFileBytes(path, commitSha)}>
        {(bytes) => <Code text={new TextDecoder().decode(bytes)} language={path} firstLine={1} marked={marked} />}
      </Loaded>
    </div>
  );
}
