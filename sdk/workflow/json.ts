// Values are stored as JSON between steps. These types say which values can be, and what arrives afterwards.

// biome-ignore lint/suspicious/noExplicitAny: What an author has not typed must fit everywhere, which `unknown` does not.
export type Untyped = any;

// biome-ignore lint/suspicious/noConfusingVoidType: A step that returns nothing has the result type `void`.
export type Nothing = undefined | void;

type Primitive = string | number | boolean | null;

export type JsonValue = Primitive | JsonValue[] | { [key: string]: JsonValue | undefined };

type Unstorable =
  | bigint
  | symbol
  | ((...args: never) => unknown)
  | ReadonlyMap<unknown, unknown>
  | ReadonlySet<unknown>
  | ArrayBufferView;

// Arrays are spelled out because the checker expands a mapped array at once, and so for ever on a recursive type.
type Storable<Value> = unknown extends Value
  ? unknown
  : Value extends Unstorable
    ? never
    : Value extends Primitive | Nothing | { toJSON(): unknown }
      ? Value
      : Value extends readonly (infer Item)[]
        ? readonly Storable<Item>[]
        : { [Key in keyof Value]: Storable<Value[Key]> };

export type IsJson<Value> = [Value] extends [Storable<Value>] ? true : false;

type Stored<Value> = unknown extends Value
  ? Value
  : Value extends JsonValue | undefined
    ? Value
    : Value extends { toJSON(): infer Json }
      ? Json
      : Value extends readonly (infer Item)[]
        ? Item[] extends Value
          ? Stored<Item>[]
          : StoredMembers<Value>
        : StoredMembers<Value>;

type StoredMembers<Value> = { -readonly [Key in keyof Value]: Stored<Value[Key]> };

/** A step's result as the next step gets it: nothing becomes `null`, and a Date its ISO text. */
export type Jsonified<Value> = unknown extends Value ? Value : Value extends Nothing ? null : Stored<Value>;
