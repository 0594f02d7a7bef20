import type { z } from "zod";
import { refuse } from "../../../core/errors.ts";
import { describeIssues } from "../../../core/issues.ts";
import type { Env } from "../../../durable-objects/env.ts";
import type { RequestContext } from "../../http/route.ts";
import { sessionCookieOf } from "../cookies.ts";
import { findSession, type Session } from "../session.ts";
import type { Markup } from "./layout.ts";

export interface Visit {
  env: Env;
  context: RequestContext;
  /** The query, or the form that was sent. */
  fields: Record<string, string | undefined>;
}

/** A page with a form, which is shown again under the reason if what was sent is refused. */
export interface View {
  title: string;
  content: Markup;
}

export function read<Shape>(schema: z.ZodType<Shape>, fields: unknown): Shape {
  const parsed = schema.safeParse(fields);
  return parsed.success ? parsed.data : refuse("invalid_request", describeIssues(parsed.error.issues, ""));
}

export async function sessionOf({ env, context }: Visit): Promise<Session | undefined> {
  const cookie = sessionCookieOf(env, context.req.raw);
  return cookie ? findSession(env, cookie) : undefined;
}
