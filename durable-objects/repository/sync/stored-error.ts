import { type ErrorBody, Refusal } from "../../../core/errors.ts";

/** How work that nobody waits for went wrong, in a form to store and show. */
export function storedErrorOf(error: unknown): Pick<ErrorBody, "code" | "message"> {
  if (error instanceof Refusal) return { code: error.code, message: error.message };
  console.error(error);
  return { code: "internal", message: "Something went wrong in the server. Try again." };
}
