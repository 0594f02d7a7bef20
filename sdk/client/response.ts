import { z } from "zod";
import { type ErrorCode, Refusal, refuse } from "../../core/errors.ts";

// Any code is taken, since a newer server may know more of them.
const ErrorAnswer = z.object({
  error: z.object({ code: z.string(), message: z.string(), details: z.unknown().optional() }),
});

/** Gives the JSON of a successful answer, and throws the server's refusal otherwise. */
export async function readAnswer(response: Response): Promise<unknown> {
  if (response.headers.get("content-type")?.startsWith("application/json")) {
    const answer: unknown = await response.json();
    if (response.ok) return answer;
    const error = ErrorAnswer.safeParse(answer).data?.error;
    if (error) throw new Refusal({ ...error, code: error.code as ErrorCode });
  } else {
    await response.body?.cancel();
  }
  const location = response.headers.get("location");
  return refuse(
    "unavailable",
    `${new URL(response.url).origin} answered HTTP ${response.status}${location ? `, pointing to ${location},` : ""} ` +
      "and not as a Foldwork server does. Check the URL, and any proxy in between.",
  );
}
