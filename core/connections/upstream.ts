// Reading what an outside service answers: never past a limit, and never with the credential in it.
import { Refusal, refuse } from "../errors.ts";
import { Secrets } from "../executor/secrets.ts";
import { cut } from "../json.ts";
import { formatBytes, KIB, VALUE_MAX_BYTES } from "../limits.ts";

const ERROR_BODY_MAX_CHARACTERS = 8 * KIB;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** GitHub refuses a request that has none. */
export const USER_AGENT = "Foldwork";

export class Mask {
  readonly #secrets = new Secrets();

  add(values: (string | undefined)[]): this {
    this.#secrets.replace(values.flatMap((value) => (value ? { name: "credential", value } : [])));
    return this;
  }

  text(text: string): string {
    return this.#secrets.mask(text);
  }

  /** After parsing, since JSON can spell any character in several ways. */
  value(value: unknown): unknown {
    const json = JSON.stringify(value);
    if (this.text(json) === json) return value;
    return JSON.parse(json, (_key, member: unknown) => {
      if (typeof member === "string") return this.text(member);
      if (typeof member === "number")
        return this.text(String(member)) === String(member) ? member : "[secret credential]";
      if (typeof member !== "object" || member === null || Array.isArray(member)) return member;
      return Object.fromEntries(Object.entries(member).map(([key, inner]) => [this.text(key), inner]));
    });
  }
}

export function tooLargeAnswer(): Refusal {
  const message = `The answer is larger than the limit of ${formatBytes(VALUE_MAX_BYTES)}. Ask for less at a time.`;
  return new Refusal({ code: "too_large", message });
}

async function bytesOf(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let count = 0;
  try {
    for await (const chunk of response.body ?? []) {
      count += chunk.length;
      if (count > VALUE_MAX_BYTES) break;
      chunks.push(chunk);
    }
  } catch {
    refuse("upstream_failed", "The answer broke off, or did not end in time.");
  }
  if (count > VALUE_MAX_BYTES) throw tooLargeAnswer();
  return Buffer.concat(chunks);
}

/** An id that a number would round stays exact, as text. */
function keepIntegers(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "");
  return isRounded ? context?.source : value;
}

function decode(bytes: Buffer, contentType: string): string | undefined {
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  try {
    return (charset ? new TextDecoder(charset, { fatal: true, ignoreBOM: false }) : utf8).decode(bytes);
  } catch {
    return undefined;
  }
}

/** JSON as its value, other text as it is, anything else as `{base64, contentType}`, and nothing as null. */
export async function readBody(response: Response, mask: Mask): Promise<unknown> {
  const bytes = await bytesOf(response);
  if (bytes.length === 0) return null;
  const contentType = response.headers.get("content-type") ?? "";
  const text = decode(bytes, contentType);
  if (text === undefined) {
    const base64 = Buffer.from(mask.text(bytes.toString("latin1")), "latin1").toString("base64");
    return { base64, contentType: mask.text(contentType) };
  }
  try {
    if (/json|^$/i.test(contentType))
      return mask.value(JSON.parse(text, /\d{16}/.test(text) ? keepIntegers : undefined));
  } catch {
    // Not the JSON that it claims to be, such as a proxy's error page.
  }
  return mask.text(text);
}

export function retryAfterMsOf({ headers }: Response): number | undefined {
  const given = headers.get("retry-after") ?? "";
  const waitMs = /^\d{1,9}$/.test(given) ? Number(given) * 1000 : Date.parse(given) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}

/** For an answer that is no success. `body` is masked already. */
export function failureOf(who: string, response: Response, body: unknown, mask: Mask): Refusal {
  const { status, headers } = response;
  const retryAfterMs = retryAfterMsOf(response);
  // GitHub tells of its rate limits with a 403.
  const isLimited = status === 403 && (retryAfterMs !== undefined || headers.get("x-ratelimit-remaining") === "0");
  const mayPass = isLimited || [408, 425, 429].includes(status) || (status >= 500 && status !== 501);
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const location = status < 400 && headers.has("location") ? mask.text(String(headers.get("location"))) : undefined;
  const said = location
    ? ", a redirect that the gateway does not follow."
    : body === null
      ? "."
      : `: ${cut(text, 300)}`;
  return new Refusal({
    code: mayPass ? "upstream_failed" : "upstream_refused",
    message: `${who} answered ${status}${said}`,
    details: {
      status,
      body: text.length > ERROR_BODY_MAX_CHARACTERS ? cut(text, ERROR_BODY_MAX_CHARACTERS) : body,
      retryAfterMs,
      location,
    },
  });
}

/** The status is worth telling even where the body cannot be read. */
export async function readFailure(who: string, response: Response, mask: Mask): Promise<Refusal> {
  return failureOf(who, response, await readBody(response, mask).catch(() => null), mask);
}
