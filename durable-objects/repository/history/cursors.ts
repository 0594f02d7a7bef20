// A cursor names the commits that its list is about, so that later pages stay on them however the refs move.
import { z } from "zod";
import { refuse } from "../../../core/errors.ts";

export interface Paged {
  ref: string;
  limit: number;
  cursor?: string;
}

/** `after` is a path or a name, as a byte string. */
const Position = z.object({ commitIds: z.array(z.string()), after: z.string(), line: z.int().optional() });
type Position = z.infer<typeof Position>;

export function cursorOf(position: Position): string {
  return Buffer.from(JSON.stringify(position)).toString("base64url");
}

export function positionOf({ ref, cursor }: Paged): Position {
  try {
    return cursor
      ? Position.parse(JSON.parse(Buffer.from(cursor, "base64url").toString()))
      : { commitIds: [ref], after: "" };
  } catch {
    refuse("invalid_request", "This cursor is not from that list. Start without one.");
  }
}
