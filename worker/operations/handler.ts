import { refuse } from "../../core/errors.ts";
import type { Page } from "../../core/operations/contract.ts";
import { toPage } from "../../core/operations/contract.ts";
import type { Operations, OutputOf, ParsedInputOf } from "../../core/operations/index.ts";
import type { Env } from "../../durable-objects/env.ts";
import type { Principal } from "../access/principal.ts";
import type { ProjectHandle } from "../projects/project-handle.ts";

export interface OperationContext {
  env: Env;
  principal: Principal;
  /** Aborts when the reader of a stream has gone. A generator learns of that only with its next event. */
  left?: AbortSignal;
}

/** The project is one that the caller may reach. */
export interface ProjectContext extends OperationContext {
  project: ProjectHandle;
}

export type Handler<Operation> = (
  input: ParsedInputOf<Operation>,
  context: ParsedInputOf<Operation> extends { projectId: string } ? ProjectContext : OperationContext,
) => Promise<OutputOf<Operation>>;

export type Handlers<Group extends keyof Operations> = {
  [Action in keyof Operations[Group]]: Handler<Operations[Group][Action]>;
};

/** For handlers whose libraries would otherwise slow the start of every isolate. */
export function loadedOnUse<Group extends object>(load: () => Promise<Group>): Group {
  return new Proxy({} as Group, {
    get:
      (_, action) =>
      async (input: unknown, context: unknown): Promise<unknown> =>
        (Reflect.get(await load(), action) as (...parts: unknown[]) => unknown)(input, context),
  });
}

export function refuseCursor(): never {
  refuse("invalid_request", "cursor is not one that this list gave. Pass the nextCursor of the page before.");
}

/** A page of a short list that is in memory, in the order of its names. */
export function pageByName<Item extends { name: string }>(
  items: Item[],
  { limit, cursor = "" }: { limit: number; cursor?: string },
): Page<Item> {
  const rest = items.filter(({ name }) => name > cursor).sort((a, b) => (a.name < b.name ? -1 : 1));
  return toPage(rest, limit, ({ name }) => name);
}
