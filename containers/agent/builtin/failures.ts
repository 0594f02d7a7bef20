// What a failed model call means: whether to try again, and what to tell the person.
import { APICallError, StreamProviderError } from "ai";
import { messageOf } from "../../../core/errors.ts";
import { cut } from "../../../core/json.ts";

export class ModelFailure extends Error {
  readonly status: number | undefined;
  readonly isPassing: boolean;
  readonly isOverflow: boolean;
  /** How long the provider asks us to wait. */
  readonly waitMs: number;

  constructor(error: unknown, provider: string) {
    const call = APICallError.isInstance(error) ? error : undefined;
    const { statusCode } = call ?? (StreamProviderError.isInstance(error) ? error : { statusCode: undefined });
    const status = statusCode !== undefined && statusCode >= 400 ? statusCode : undefined;
    const said = cut(wordsOf(call?.responseBody) ?? messageOf(error), 2000);
    const advice = status === 401 ? `\nCheck the key of the provider "${provider}".` : "";
    super(
      status ? `The model's call failed with ${status}: ${said}${advice}` : `The model's answer broke off: ${said}`,
    );
    const headers = call?.responseHeaders ?? {};
    this.status = status;
    this.isOverflow = status === 413 || /prompt is too long|context.(length|window|limit|size)/i.test(said);
    this.isPassing =
      !this.isOverflow &&
      headers["x-should-retry"] !== "false" &&
      (status === undefined || status >= 500 || [408, 409, 429].includes(status));
    this.waitMs = Number(headers["retry-after-ms"]) || Number(headers["retry-after"]) * 1000 || 0;
  }
}

/** The library reads only its own provider's shape of error, and the gateway's may be another. */
function wordsOf(body: string | undefined): string | undefined {
  if (!body) return undefined;
  try {
    return String(JSON.parse(body).error.message ?? body);
  } catch {
    return body;
  }
}
