// A request's bytes as a run gets them. Where reading them as text could have lost something, they come whole too.
import { isUtf8 } from "node:buffer";
import { MIB } from "../../core/limits.ts";
import { FORM_TYPE } from "./signed-content.ts";

/** A larger binary body comes only as base64, since its text would be rubbish of three times its size. */
const BINARY_AS_TEXT_MAX_BYTES = MIB;
const UNREADABLE = "\ufffd";

export interface ParsedBody {
  body: unknown;
  /** Only for a body that is not UTF-8. */
  bodyBase64?: string;
}

/** A name that is repeated gives a list. */
export function fieldsOf<Value>(pairs: Iterable<[string, Value]>): Record<string, Value | Value[]> {
  return Object.fromEntries(
    Array.from(
      Map.groupBy(pairs, ([name]) => name),
      ([name, named]) => [name, named.length === 1 ? (named[0]?.[1] as Value) : named.map(([, value]) => value)],
    ),
  );
}

function base64Of(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
}

/** Senders such as Shopify have ids that a number would round to another. */
function keepLargeIntegers(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;
}

function decoderOf(charset: string | null | undefined): TextDecoder | undefined {
  try {
    return charset ? new TextDecoder(charset) : undefined;
  } catch {
    return undefined;
  }
}

/** A form escapes its bytes, so they can be in another charset while the body is ASCII. PayPal names it in a field. */
function formOf(bytes: Uint8Array, text: string, declared: TextDecoder | undefined): ParsedBody {
  const fields = new URLSearchParams(text);
  if (![...fields].some((pair) => pair.join().includes(UNREADABLE)) && isUtf8(bytes)) return { body: fieldsOf(fields) };
  const decoder = decoderOf(fields.get("_charset_") ?? fields.get("charset")) ?? declared ?? new TextDecoder();
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  const decode = (escaped: string): string =>
    decoder.decode(Buffer.from(escaped.replace(/%([0-9a-f]{2})/gi, byteOf), "latin1"));
  const escaped = new URLSearchParams(Buffer.from(bytes).toString("latin1").replaceAll("%", "%25"));
  return {
    body: fieldsOf(Array.from(escaped, ([name, value]) => [decode(name), decode(value)])),
    bodyBase64: base64Of(bytes),
  };
}

export function parseBody(bytes: Uint8Array, contentType: string | null): ParsedBody {
  const mediaType = contentType?.split(";")[0]?.trim().toLowerCase() ?? "";
  const charset = /;\s*charset="?([\w.:-]+)/i.exec(contentType ?? "")?.[1];
  // Many a library calls UTF-8 something else, and text in another charset is hardly ever valid as UTF-8.
  const isPlain = isUtf8(bytes) && !(bytes.includes(0) && /^utf-16/i.test(charset ?? ""));
  const whole = isPlain ? undefined : { bodyBase64: base64Of(bytes) };
  const isJson = /[/+]json$/.test(mediaType);
  const isText = isPlain || isJson || charset !== undefined || mediaType.startsWith("text/");
  if (!isText && bytes.length > BINARY_AS_TEXT_MAX_BYTES) return { body: "", ...whole };
  const text = (decoderOf(isPlain ? undefined : charset) ?? new TextDecoder()).decode(bytes);
  // curl labels whatever it sends as a form, and fetch labels it as text.
  if (isJson || /^\s*[{[]/.test(text)) {
    try {
      return { body: JSON.parse(text, /\d{16}/.test(text) ? keepLargeIntegers : undefined), ...whole };
    } catch {
      // The sender's bytes reach the workflow all the same, as a form or as text.
    }
  }
  return mediaType === FORM_TYPE ? formOf(bytes, text, decoderOf(charset)) : { body: text, ...whole };
}

export function isMultipart(contentType: string | null): contentType is string {
  return /^multipart\/form-data\b/i.test(contentType ?? "");
}

/** Undefined for a malformed one, which is then read as any other body. */
export async function parseMultipart(bytes: Uint8Array, contentType: string): Promise<ParsedBody | undefined> {
  const form = await new Response(bytes, { headers: { "content-type": contentType } }).formData().catch(() => {});
  if (!form) return undefined;
  const pairs: [string, unknown][] = [];
  for (const [name, value] of form) {
    if (typeof value === "string") pairs.push([name, value]);
    else pairs.push([name, { filename: value.name, contentType: value.type, base64: base64Of(await value.bytes()) }]);
  }
  const hasLost = pairs.some(([, value]) => typeof value === "string" && value.includes(UNREADABLE));
  return { body: fieldsOf(pairs), ...(hasLost && { bodyBase64: base64Of(bytes) }) };
}
