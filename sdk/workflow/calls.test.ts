import { expectTypeOf, test } from "vitest";
import type { InputOf, Operations, OutputOf } from "../../core/operations/index.ts";
import type { DocumentCalls } from "./calls.ts";

type Action = keyof DocumentCalls;

// The SDK's types may import no package, so they are written out, and the compiler holds them to the contracts here.
test("the SDK's document calls have the contracts' types", () => {
  type Sent = { [Name in Action]: NonNullable<Parameters<DocumentCalls[Name]>[0]> & { projectId: string } };
  expectTypeOf<Sent>().toExtend<{ [Name in Action]: InputOf<Operations["documents"][Name]> }>();
  type Answered = { [Name in Action]: OutputOf<Operations["documents"][Name]> };
  expectTypeOf<Answered>().toExtend<{ [Name in Action]: ReturnType<DocumentCalls[Name]> }>();
});
