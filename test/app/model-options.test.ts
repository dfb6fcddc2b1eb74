import { expect, it } from "vitest";
import { defineAgent } from "../../src/index.ts";
import { chatRequest } from "../../src/models/chat/request.ts";

it.each([
  ["responses", "OPENAI_API_KEY", "text", "format"],
  ["anthropic", "ANTHROPIC_API_KEY", "output_config", "format"],
  ["gemini", "GEMINI_API_KEY", "generationConfig", "responseJsonSchema"],
])("%s takes its key from %s, and an output leaves the rest of %s to the app", (protocol, key, outer, inner) => {
  const modelWith = (field, output) =>
    defineAgent({ name: "a", output, model: { protocol, name: "m", options: { [outer]: { [field]: 1 } } } }).model;
  expect(modelWith(inner).apiKeySecret).toBe(key);
  expect(modelWith("other", { type: "object" }).options).toEqual({ [outer]: { other: 1 } });
  expect(() => modelWith(inner, { type: "object" })).toThrow(`"model.options.${outer}.${inner}" cannot be set`);
});

it.each([
  ["chat@gateway", null],
  ["chat@gateway", { type: "json_object" }],
  ["chat@api.deepseek.com", undefined],
])("%s, with the response_format %j, is told the output's schema in words", (origin, response_format) => {
  const output = { type: "object", properties: { verdict: { type: "string" } } };
  const { model } = defineAgent({
    name: "a",
    output,
    model: { protocol: "chat", name: "m", options: { response_format } },
  });
  const body = chatRequest({ model, output, instructions: "", history: [], tools: [], toolChoice: "auto" }, origin);
  expect(body.response_format).toEqual(response_format ?? undefined);
  expect(body.messages[0].content).toMatch(/JSON.*verdict/s);
});
