import { type ErrorBody, Refusal, refuse } from "../../core/errors.ts";

/** Gives the JSON of a successful answer, and throws the server's refusal otherwise. */
export async function readAnswer(response: Response): Promise<unknown> {
  if (response.headers.get("content-type")?.startsWith("application/json")) {
    const answer: unknown = await response.json();
    if (response.ok) return answer;
    // Any code is taken, since a newer server may know more of them.
    const error: ErrorBody = Object(Object(answer).error);
    if (typeof error.code === "string" && typeof error.message === "string") throw new Refusal(error);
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
