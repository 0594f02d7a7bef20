// Checks, in types alone, that each value fits where it goes. A step that passes is asked to be `unknown`; one that
// fails is asked to be a `Problem`, so the checker's message holds our sentence and points at that step.
// The check does not recurse over the steps, so a long chain costs no depth.
import type { IsJson, Jsonified, Nothing } from "./json.ts";
import type { Step } from "./step.ts";
import type { Trigger } from "./triggers.ts";

export interface Problem<Message extends string, Details> {
  readonly problem: [Message, Details];
}

export type InputOf<Of> = Of extends Step<infer Input, unknown> ? Input : never;
export type ResultOf<Of> = Of extends Step<unknown, infer Result> ? Result : never;

export type First<Steps extends readonly unknown[]> = Steps extends readonly [infer Head, ...unknown[]]
  ? Head
  : Steps extends readonly [...infer Rest, unknown]
    ? First<Rest>
    : Steps[number];

export type Last<Steps extends readonly unknown[]> = Steps extends readonly [...unknown[], infer Tail]
  ? Tail
  : Steps extends readonly [unknown, ...infer Rest]
    ? Last<Rest>
    : Steps[number];

type Fits<Value, Input> = [Value] extends [Input | (Input extends Nothing ? null : never)] ? true : false;

type CheckStep<Name extends string, Given, Input, Result> =
  IsJson<Input> extends false
    ? Problem<`${Name} takes an input that JSON cannot hold.`, { takes: Input }>
    : IsJson<Result> extends false
      ? Problem<`${Name} returns a value that JSON cannot hold. Use plain objects and arrays.`, { returns: Result }>
      : Fits<Given, Input> extends false
        ? Problem<`${Name} cannot take the result of the step before it.`, { gets: Given; takes: Input }>
        : unknown;

// A step that comes from a spread array, or after one, has no known position, and so no known step before it.
type CheckEach<Steps, Before> = {
  [Position in keyof Steps]: Position extends `${number}` & keyof Before
    ? CheckStep<`Step ${Position}`, Passed<Before[Position]>, InputOf<Steps[Position]>, ResultOf<Steps[Position]>>
    : CheckStep<"A step", never, InputOf<Steps[Position]>, ResultOf<Steps[Position]>>;
};

/** A result that is refused already is not held against the next step too. */
type Passed<From> = IsJson<ResultOf<From>> extends true ? Jsonified<ResultOf<From>> : never;

// Padding both lists numbers the steps from 1, and lines each up with the one before it. Without the `infer`,
// the checker would map the padding and the steps apart, each from 0.
export type CheckSteps<Steps extends readonly unknown[]> = [never, ...Steps] extends infer Padded
  ? CheckEach<Padded, [never, never, ...Steps]> extends [unknown, ...infer Checks]
    ? Readonly<Checks>
    : never
  : never;

export type CheckTriggers<Triggers, Input, Result> = {
  [Position in keyof Triggers]: Triggers[Position] extends Trigger<infer Kind, infer Payload, infer Output>
    ? Fits<Payload, Input> extends true
      ? Fits<Jsonified<Result>, Output> extends true
        ? unknown
        : Problem<
            `The last step does not return what the ${Kind} trigger asks for.`,
            { returns: Result; wants: Output }
          >
      : Problem<`Step 1 cannot take what the ${Kind} trigger gives.`, { gets: Payload; takes: Input }>
    : unknown;
};
