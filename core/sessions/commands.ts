// What can be asked of a session. A command that is sent again with its `commandId` gets the first receipt.

import { z } from "zod";
import { RoleSlug } from "../access/role.ts";
import { Effort, ModelName } from "../agents/definition.ts";
import { ATTACHMENTS_MAX_COUNT, KEY_MAX_CHARACTERS } from "../limits.ts";
import { CheckedOut } from "./checkout.ts";
import { AskResponse, Attachment, ITEM_TEXT_MAX_CHARACTERS } from "./items.ts";
import { JsonObject } from "./result-schema.ts";

export const CommandId = z.string().min(1).max(KEY_MAX_CHARACTERS);

const Id = z.string().max(300);

export const SessionCommand = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("send"),
    text: z.string().min(1).max(ITEM_TEXT_MAX_CHARACTERS),
    attachments: z.array(Attachment).max(ATTACHMENTS_MAX_COUNT).optional(),
    dispatch: z.enum(["queue", "steer", "interrupt"]).optional(),
    resultSchema: JsonObject.optional(),
    /** Set by the server, once it has fetched that. No request has this field. */
    checkout: CheckedOut.optional(),
  }),
  z.strictObject({ type: z.literal("interrupt"), turnId: Id.optional() }),
  z.strictObject({ type: z.literal("retry"), turnId: Id }),
  z.strictObject({ type: z.literal("respond"), requestId: Id, response: AskResponse }),
  z.strictObject({ type: z.literal("rollback"), turnId: Id }),
  z.strictObject({
    type: z.literal("switch"),
    agent: RoleSlug.optional(),
    model: ModelName.nullable().optional(),
    effort: Effort.nullable().optional(),
  }),
  z.strictObject({ type: z.literal("fork"), turnId: Id.optional() }),
  z.strictObject({ type: z.literal("archive"), isArchived: z.boolean().optional() }),
]);
export type SessionCommand = z.infer<typeof SessionCommand>;

export type CommandOf<Type> = SessionCommand & { type: Type };

export const Receipt = z.object({
  commandId: z.string(),
  sequence: z.int().describe("Of the session's last event once the command was taken"),
  turnId: z.string().optional().describe("The turn that it began, joined or stopped"),
  sessionId: z.string().optional().describe("Of a fork"),
});
export type Receipt = z.infer<typeof Receipt>;
