import { expect, test } from "vitest";
import { checkContent } from "./content.ts";

const url = "https://example.com/a";
const data = "data:image/png;base64,AAAA";
const said = (...content: object[]) => ({ messages: [{ role: "user", content }] });
const own = { type: "function", name: "open", parameters: { properties: { url: {}, file_id: {} } } };

test.each([
  ["messages[0].content[0].source.url", said({ type: "image", source: { type: "url", url } })],
  ["content[0].content[0].source.file_id", said({ type: "tool_result", content: [{ source: { file_id: "f" } }] })],
  ["image_url.url", said({ type: "image_url", image_url: { url } })],
  ["file.file_data", said({ type: "file", file: { file_data: url } })],
  ["tool.definition", said({ type: "tool_addition", tool: { definition: { type: "web_fetch_20250910" } } })],
  ["input[0].output[0].file_url", { input: [{ type: "function_call_output", output: [{ file_url: url }] }] }],
  ["input[0].content[0].image_url", { input: [{ role: "user", content: [{ image_url: url }] }] }],
  ["input[0]", { input: [{ type: "item_reference", id: "msg_1" }] }],
  ["input[0]", { input: [{ id: "msg_1" }] }],
  ["input[0].tools[1]", { input: [{ type: "additional_tools", tools: [own, { type: "mcp" }] }] }],
  ["tools[0].tools[0]", { tools: [{ type: "namespace", tools: [{ type: "web_search" }] }] }],
  ["tools[0]", { tools: [{ type: "tool_search" }] }],
])("%s is refused", (path, request) => {
  expect(() => checkContent(request)).toThrow(`${path} is refused`);
});

test("content that is nested without end is refused", () => {
  const messages = JSON.parse("[".repeat(100_000) + "]".repeat(100_000));
  expect(() => checkContent({ messages })).toThrow("nested more than 32 deep");
});

test("what a request carries itself passes, as do URLs in text, arguments and schemas", () => {
  const request = {
    ...said(
      { type: "text", text: url },
      { type: "image_url", image_url: { url: data } },
      { type: "tool_use", id: "a", input: { url, file_id: "f", tools: [{ type: "hammer" }] } },
      { type: "tool_addition", tool: { type: "tool_definition", definition: { name: "open", input_schema: { url } } } },
    ),
    input: [
      { role: "user", id: "a", content: [{ image_url: data, file_id: null }, { file_data: "AAAA" }] },
      { type: "additional_tools", tools: [{ type: "namespace", tools: [own, { type: "custom" }] }] },
    ],
    tools: [own, { name: "bare" }, { type: "tool_search", execution: "client" }],
  };
  expect(() => checkContent(request)).not.toThrow();
});
