import type { ReactNode } from "react";
import { useOperation } from "./operations.ts";

/** A member's or a token's id as its name. Any other id, such as a webhook's name, is shown as it is. */
export function Who({ id }: { id: string }): ReactNode {
  const isHolder = /^(mem|tok)_\w+$/.test(id);
  const { data } = useOperation("access.nameOf", isHolder ? { holderId: id } : null, { isImmutable: true });
  if (!isHolder) return id;
  return <span title={id}>{data ? (data.name ?? (id.startsWith("tok_") ? "A token" : "A member")) : "…"}</span>;
}
