import { expect, it } from "vitest";
import { candidateChunk } from "../support/gemini-server.ts";
import { eventStream } from "../support/model-server.ts";
import { provider, turn, user } from "./ask.ts";

const parameters = { type: "object", properties: { kind: { const: "full" } }, additionalProperties: false };
const tools = [{ name: "refund", description: "Refunds.", parameters }];
const call = { name: "refund", arguments: "{}" };
const functionCall = { name: "refund", args: {} };
const serve = (answer = { text: "Hi" }) => provider(() => answer, "gemini");
const outcomeOf = async (answer, request) => (await serve(answer)).ask(request);

async function sent(request) {
  const server = await serve();
  await server.ask(request);
  expect(server.refusals).toEqual([]);
  return server.requests[0];
}

async function replayed(chunks) {
  const server = await serve(eventStream(chunks));
  const { reply } = await server.ask();
  await server.ask({ tools, history: [user("Go"), turn(reply), user("More")] });
  expect(server.refusals).toEqual([]);
  return server.requests[1].contents;
}

function quotaError(quotaId, quotaValue = "1000000") {
  const details = [{ violations: [{ quotaId, quotaValue }] }, { retryDelay: "1.2504s" }];
  return { error: { code: 429, message: "Please check your plan and billing details.", details } };
}

it("row 13, row 23, row 24: keeps parallel calls in one turn, and their results in the next, in order", async () => {
  const parts = [{ functionCall, thoughtSignature: "one" }, { functionCall: { ...functionCall, id: "own" } }];
  const contents = await replayed([candidateChunk([parts[0]]), candidateChunk([parts[1]], "STOP")]);
  expect(contents.slice(1).map((content) => content.parts)).toEqual([
    parts,
    [
      { functionResponse: { name: "refund", response: { output: "result 0" } } },
      { functionResponse: { id: "own", name: "refund", response: { output: "result 1" } } },
    ],
    [{ text: "More" }],
  ]);
});

it("row 22: vouches for the first call of a foreign turn", async () => {
  const { contents } = await sent({
    tools,
    history: [user("Go"), turn({ origin: "chat", calls: [{ ...call, id: "x" }, call] })],
  });
  expect(contents[1].parts).toEqual([
    { functionCall, thoughtSignature: "skip_thought_signature_validator" },
    { functionCall },
  ]);
});

it("row 27: keeps a signature on its own part, though that has no text", async () => {
  const signed = { text: "", thoughtSignature: "one" };
  const contents = await replayed([candidateChunk([{ text: "He" }]), candidateChunk([{ text: "y" }, signed], "STOP")]);
  expect(contents[1].parts).toEqual([{ text: "Hey" }, signed]);
});

it("row 30: declares a schema that `parameters` would refuse", async () => {
  expect((await sent({ tools })).tools[0].functionDeclarations[0].parametersJsonSchema).toEqual(parameters);
});

it("merges the output format into the app's generationConfig", async () => {
  const model = { name: "models/gemini-3-pro", options: { generationConfig: { temperature: 0 } } };
  expect((await sent({ model, tools, output: parameters })).generationConfig).toEqual({
    temperature: 0,
    responseMimeType: "application/json",
    responseJsonSchema: { ...parameters, properties: { kind: { enum: ["full"] } } },
  });
});

it("row 33: sends no output format where Gemini refuses one", async () => {
  const old = await sent({ model: { name: "gemini-2.5-flash" }, tools, output: parameters });
  expect(old.systemInstruction.parts[0].text).toContain(JSON.stringify(parameters));
  const forced = await sent({ tools, output: parameters, toolChoice: { name: "refund" } });
  expect(forced.toolConfig.functionCallingConfig).toEqual({ mode: "ANY", allowedFunctionNames: ["refund"] });
});

it("sends no tool choice without tools", async () => {
  expect(await sent({ toolChoice: "none" })).not.toHaveProperty("toolConfig");
});

it("counts thoughts as output, and takes a blocked prompt for a refusal", async () => {
  const usageMetadata = { promptTokenCount: 9, candidatesTokenCount: 1, thoughtsTokenCount: 20 };
  const body = { promptFeedback: { blockReason: "OTHER" }, usageMetadata };
  expect(await outcomeOf({ status: 200, body })).toMatchObject({
    ending: "refused",
    usage: { inputTokens: 9, outputTokens: 21 },
  });
});

it.each([
  ["row 35: a minute's quota", quotaError("RequestsPerMinute"), { cause: "throttled", retryAfterMs: 1251 }],
  ["row 35: a day's quota", quotaError("RequestsPerDayPerProject"), { cause: "permanent" }],
  ["a prompt over a minute's quota", quotaError("InputTokensPerMinute", "5"), { cause: "transient" }],
  [
    "row 34: an empty balance",
    { error: { code: 429, message: "Your prepayment credits are depleted." } },
    { cause: "permanent" },
  ],
  ["row 36: overload", { error: { code: 503, message: "The model is overloaded." } }, { cause: "transient" }],
  [
    "a wrong key",
    { error: { code: 400, message: "API key expired.", details: [{ reason: "API_KEY_INVALID" }] } },
    { cause: "permanent", message: expect.stringContaining("SHOP_MODEL_KEY") },
  ],
  [
    "an overflow",
    { error: { code: 400, message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." } },
    { cause: "permanent", message: expect.stringContaining("context window") },
  ],
])("%s is classed alike by status and after a 200", async (_, body, expected) => {
  for (const answer of [{ status: body.error.code, body }, eventStream([candidateChunk([{ text: "Hi" }]), body])]) {
    expect(await outcomeOf(answer)).toMatchObject(expected);
  }
});
