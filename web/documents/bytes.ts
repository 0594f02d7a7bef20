import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { MIB } from "../../core/limits.ts";
import type { DocumentView } from "../../core/operations/documents.ts";
import { useProjectId } from "../../sdk/react/context.ts";
import { type Call, useCall } from "../../sdk/react/operations.ts";
import { editableTextOf } from "../editor/editable-text.ts";

/** A larger document is only offered for download. */
export const SHOWN_MAX_BYTES = 32 * MIB;
const TEXT_MAX_BYTES = 2 * MIB;

export async function readBytes(call: Call, path: string, version?: number): Promise<Uint8Array<ArrayBuffer>> {
  return new Response(await call("documents.download", { path, version: version || undefined })).bytes();
}

export function useBytes(document: DocumentView | undefined): UseQueryResult<Uint8Array<ArrayBuffer>> {
  const call = useCall();
  return useQuery({
    queryKey: ["documents.download", useProjectId(), document?.path, document?.digest],
    queryFn: () => readBytes(call, String(document?.path), document?.version),
    enabled: document !== undefined && !document.isDeleted && document.size <= SHOWN_MAX_BYTES,
    staleTime: "static",
  });
}

export const textIn = (bytes: Uint8Array): string | undefined => editableTextOf(bytes, TEXT_MAX_BYTES) ?? undefined;
