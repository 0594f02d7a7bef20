// An operation has one contract and one handler. Its route, its OpenAPI entry and its client method derive from here.
import { z } from "zod";
import type { Need } from "../access/need.ts";
import { PAGE_DEFAULT_ITEMS, PAGE_MAX_ITEMS } from "../limits.ts";

export interface Contract<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  summary: string;
  method: "GET" | "POST" | "PUT" | "DELETE";
  /** `:name` takes one segment and `:name{.+}` the rest. Other fields are the query of a GET or DELETE, else the body. */
  path: string;
  permission: Need;
  input: Input;
  output: Output;
}

export function contract<Input extends z.ZodObject, Output extends z.ZodType>(
  definition: Contract<Input, Output>,
): Contract<Input, Output> {
  return definition;
}

/** Whether its fields travel as a JSON body. */
export function takesBody(contract: Contract): boolean {
  return (contract.method === "POST" || contract.method === "PUT") && !takesRawBody(contract);
}

/**
 * An input's `body` that travels as the request's own, and reaches the handler as it arrives.
 * The other fields are then the query, and `contentType` is the header.
 */
export const RawBody = z.custom() as z.ZodType<
  AsyncIterable<Uint8Array>,
  string | Uint8Array | Blob | ReadableStream<Uint8Array>
>;

export function takesRawBody({ input }: Contract): boolean {
  return input.shape.body === RawBody;
}

export const PROJECT_PATH = "/api/projects/:projectId";

export const inProject = { projectId: z.string() };

/** An output that travels as raw bytes in place of JSON. */
export const Bytes = z.custom<ReadableStream<Uint8Array>>();

const bytesHeaders = new WeakMap<object, Record<string, string>>();

/** Gives an output of `Bytes` headers of its own. */
export function withHeaders<Stream extends object>(bytes: Stream, headers: Record<string, string>): Stream {
  bytesHeaders.set(bytes, headers);
  return bytes;
}

export function headersOf(bytes: object): Record<string, string> | undefined {
  return bytesHeaders.get(bytes);
}

/** `id` is what a reader sends back to go on after it. The last event of a stream has the type `end`. */
export interface StreamedEvent {
  type: string;
  id?: string;
}

const eventSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** An output that travels as server-sent events. */
export function streamOf<Event extends StreamedEvent>(event: z.ZodType<Event>): z.ZodType<AsyncIterable<Event>> {
  const output = z.custom<AsyncIterable<Event>>();
  eventSchemas.set(output, event);
  return output;
}

/** Undefined for an operation that is no stream. */
export function eventSchemaOf({ output }: Contract): z.ZodType | undefined {
  return eventSchemas.get(output);
}

export function isForWorkflows(contract: Contract): boolean {
  const isJson = contract.output !== Bytes && !eventSchemaOf(contract) && !takesRawBody(contract);
  return contract.path.startsWith(PROJECT_PATH) && isJson;
}

export const paged = {
  limit: z.coerce.number<number>().int().min(1).max(PAGE_MAX_ITEMS).default(PAGE_DEFAULT_ITEMS),
  cursor: z.string().max(8192).optional(),
};

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** `rows` were read with a limit one higher, which tells whether more follow. */
export function toPage<Item>(rows: Item[], limit: number, cursorOf: (item: Item) => string): Page<Item> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, nextCursor: rows.length > limit && last !== undefined ? cursorOf(last) : null };
}
