import { expect, it } from "vitest";
import { messageEvents } from "../support/anthropic-server.ts";
import { provider, turn, user } from "./ask.ts";

const tools = [{ name: "refund", description: "Refunds.", parameters: { type: "object" } }];
const call = { id: "toolu_1", name: "refund", arguments: "{}" };
const thinking = { type: "enabled", budget_tokens: 10_000 };
const serve = (answer = { text: "Hi" }) => provider(() => answer, "anthropic");
const outcomeOf = async (answer) => (await serve(answer)).ask();
const error = (type, message) => ({ type: "error", error: { type, message } });

async function sent(request) {
  const server = await serve();
  await server.ask(typeof request === "function" ? request(server.origin) : request);
  expect(server.refusals).toEqual([]);
  return server.requests[0];
}

it("row 5: reads a call with no argument text as having none", async () => {
  expect((await outcomeOf({ calls: [{ ...call, arguments: "" }] })).reply.calls).toEqual([call]);
});

it("row 15, row 18: keeps its own id once, and replaces repeated and foreign ones", async () => {
  const foreign = turn({ origin: "chat", calls: [{ ...call, id: "functions.refund:0" }] });
  const { messages } = await sent((origin) => ({
    tools,
    history: [user("Go"), turn({ origin, calls: [call, call] }), foreign],
  }));
  const minted = expect.stringMatching(/^\w{9}$/);
  expect(messages.flatMap(({ content }) => content.flatMap(({ id }) => id ?? []))).toEqual(["toolu_1", minted, minted]);
});

it("row 25: puts results ahead of the next user's text", async () => {
  const { messages } = await sent({
    tools,
    history: [user("Go"), turn({ origin: "chat", calls: [call] }), user("Stop")],
  });
  expect(messages[2].content.map(({ type }) => type)).toEqual(["tool_result", "text"]);
});

it("row 27: sends thinking back untouched and in order, also when it is only a signature", async () => {
  const content = [
    { type: "thinking", thinking: "", signature: "one" },
    { type: "text", text: "First" },
    { type: "redacted_thinking", data: "two" },
    { type: "tool_use", id: "toolu_1", name: "refund", input: { order: 1 } },
  ];
  const server = await serve({ status: 200, body: { type: "message", content, stop_reason: "tool_use" } });
  const { reply } = await server.ask();
  await server.ask({ tools, model: { options: { thinking } }, history: [user("Go"), turn(reply)] });
  expect(server.requests[1]).toMatchObject({ thinking, max_tokens: 18_192 });
  expect(server.requests[1].messages[1].content).toEqual(content);
});

it("does not send back thinking that was cut off before its signature", async () => {
  const content = [{ type: "thinking", thinking: "Hm", signature: "" }];
  const outcome = await outcomeOf({ status: 200, body: { type: "message", content, stop_reason: "max_tokens" } });
  expect(outcome.reply).not.toHaveProperty("native");
});

it("row 33: leaves thinking out beside a forced call, and in a loop that began without it", async () => {
  const model = { options: { thinking } };
  expect((await sent({ model, tools, toolChoice: { name: "refund" } })).tool_choice).toEqual({
    type: "tool",
    name: "refund",
  });
  expect((await sent({ model, tools, toolChoice: "required" })).tool_choice).toEqual({ type: "any" });
  const history = [user("Go"), turn({ origin: "chat", calls: [call] })];
  expect(await sent({ model, tools, history })).not.toHaveProperty("thinking");
  const later = [...history, turn({ origin: "chat", text: "Done" }), user("Again")];
  expect(await sent({ model, tools, history: later })).toMatchObject({ thinking });
});

it("lets no tool be called when only the history has any", async () => {
  const body = await sent({ history: [user("Go"), turn({ origin: "chat", calls: [call] })] });
  expect(body).toMatchObject({ tools: [{ name: "refund" }], tool_choice: { type: "none" } });
});

it("marks a prefix for caching that stays the same as the history grows", async () => {
  const round = turn({ origin: "chat", calls: [call] });
  const history = [user("Go"), round, round];
  const [before, after] = [await sent({ tools, history }), await sent({ tools, history: [...history, round] })];
  const bare = (messages) => JSON.stringify(messages, (key, value) => (key === "cache_control" ? undefined : value));
  expect(bare(after.messages.slice(0, 5))).toBe(bare(before.messages));
  expect(after.messages.flatMap(({ content }, position) => (content[0].cache_control ? position : []))).toEqual([4, 6]);
  expect(after.system[0].cache_control).toEqual({ type: "ephemeral" });
});

it("lets options replace the token limit and turn caching off", async () => {
  const body = await sent({ model: { options: { max_tokens: 50, cache_control: null } } });
  expect(body.max_tokens).toBe(50);
  expect(JSON.stringify(body)).not.toContain("cache_control");
});

it("narrows an output schema to what Anthropic takes, beside the app's own output_config", async () => {
  const output = { type: "object", properties: { minimum: { type: "integer", minimum: 1 } } };
  const properties = { minimum: { type: "integer", description: '{"minimum":1}' } };
  expect((await sent({ output, model: { options: { output_config: { effort: "low" } } } })).output_config).toEqual({
    effort: "low",
    format: { type: "json_schema", schema: { type: "object", properties, additionalProperties: false } },
  });
});

it.each([
  ["free keys", { type: "object", additionalProperties: { type: "string" } }],
  ["recursion", { type: "object", properties: { next: { $ref: "#" } } }],
  ["25 optional fields", { type: "object", properties: { ...Array(25).fill({ type: "string" }) } }],
])("asks in words for an output with %s", async (_, output) => {
  const body = await sent({ output });
  expect(body).not.toHaveProperty("output_config");
  expect(body.system[0].text).toContain(JSON.stringify(output));
});

it("counts cached tokens as input", async () => {
  const usage = { input_tokens: 1, cache_creation_input_tokens: 20, cache_read_input_tokens: 300, output_tokens: 1 };
  const stream = messageEvents([
    { type: "message_start", message: { usage } },
    { type: "message_delta", delta: { stop_reason: "refusal" }, usage: { input_tokens: null, output_tokens: 7 } },
    { type: "message_stop" },
  ]);
  expect(await outcomeOf(stream)).toMatchObject({ ending: "refused", usage: { inputTokens: 321, outputTokens: 7 } });
});

it.each([
  ["row 36: overload", 529, "overloaded_error", "Overloaded", "transient", "Overloaded"],
  [
    "row 34: an empty balance",
    400,
    "invalid_request_error",
    "Your credit balance is too low",
    "permanent",
    "no credit",
  ],
  ["a rate limit", 429, "rate_limit_error", "Slow down", "throttled", "Slow down"],
  ["an overflow", 400, "invalid_request_error", "prompt is too long: 9 > 8", "permanent", "context window"],
  ["an unknown model", 404, "not_found_error", "model: x", "permanent", "test-model"],
])("%s is classed alike by status and after a 200", async (_, status, type, words, cause, advice) => {
  for (const answer of [{ status, body: error(type, words) }, messageEvents([error(type, words)])]) {
    expect(await outcomeOf(answer)).toMatchObject({ cause, message: expect.stringContaining(advice) });
  }
});
