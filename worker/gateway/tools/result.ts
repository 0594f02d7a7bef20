// `submit_result`, for a turn that was sent with a schema.

import { type OutputUnit, Validator } from "@cfworker/json-schema";
import type { CallToolResult } from "@modelcontextprotocol/server";
import { unwrap } from "../../../core/errors.ts";
import { inputText } from "../../../core/input-text.ts";
import { cut } from "../../../core/json.ts";
import { withoutPrototype } from "../../../core/json-schema.ts";
import { type JsonObject, RESULT_MAX_BYTES } from "../../../core/sessions/result-schema.ts";
import { failure, textBlock } from "../../tools/answers.ts";
import type { ToolSource } from "./tool.ts";

const PROBLEMS_MAX_COUNT = 20;

/** Each value can break each keyword. Past this product of their lengths, the check stops at the first fault. */
const ALL_FAULTS_MAX_SIZE = 500_000;

/** These only say that something further in is wrong, which has its own entry. */
const WRAPPERS = ["properties", "items", "allOf", "false"];

function problemsOf(schema: JsonObject, json: string): string[] {
  const isLarge = json.length * JSON.stringify(schema).length > ALL_FAULTS_MAX_SIZE;
  const validator = new Validator(structuredClone(schema), "2020-12", isLarge);
  // The library would find a field such as `constructor` on every object.
  const { errors } = validator.validate(JSON.parse(json, withoutPrototype));
  // It also calls each property that has a fault an additional one.
  const isEcho = ({ keyword, instanceLocation }: OutputUnit, index: number): boolean =>
    keyword === "additionalProperties" &&
    errors
      .slice(0, index)
      .some((other) =>
        `${other.instanceLocation}/`.startsWith(`${errors[index + 1]?.instanceLocation ?? instanceLocation}/`),
      );
  return errors
    .slice(0, 10 * PROBLEMS_MAX_COUNT)
    .filter((error, index) => !WRAPPERS.includes(error.keyword) && !isEcho(error, index))
    .slice(0, PROBLEMS_MAX_COUNT)
    .map(({ instanceLocation, error }) => cut(`- At result${decodeURI(instanceLocation.slice(1))}: ${error}`, 500))
    .concat(errors.length > 0 ? "Call submit_result again, with all of it." : []);
}

export const resultTools: ToolSource = ({
  admission: {
    agent: { resultSchema },
  },
}) =>
  resultSchema
    ? [
        {
          name: "submit_result",
          description: "Hand in this turn's result, which a program will read. A later call replaces an earlier one.",
          inputSchema: resultSchema,
          // It changes nothing but the turn's own answer, and an agent that only reads must give one too.
          isReadOnly: true,
          async call(input, { session, admission }): Promise<CallToolResult> {
            const json = inputText(input, RESULT_MAX_BYTES, "result");
            const problems = problemsOf(resultSchema, json);
            if (problems.length > 0) return failure(["The result does not fit its schema.", ...problems].join("\n"));
            unwrap(await session.submitResult(admission.attemptId, json));
            return { content: [textBlock("The result is accepted. You can end your turn.")] };
          },
        },
      ]
    : [];
