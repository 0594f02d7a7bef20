// A principal, as the repository knows it.
import type { Author } from "../../durable-objects/repository/format/commit.ts";
import type { Pusher } from "../../durable-objects/repository/remote/receive-pack.ts";
import { actorOf, type Principal } from "../access/principal.ts";

export const authorOf = ({ caller: { id } }: Principal): Author => ({ name: id, email: `${id}@foldwork.invalid` });

export const pusherOf = (principal: Principal): Pusher => ({ actor: actorOf(principal), access: principal.access });

/** Others wrote the workflow that calls for a member, so it does not get that member's draft. */
export const draftOwnerOf = ({ caller, run }: Principal): string | undefined => (run ? undefined : caller.id);
