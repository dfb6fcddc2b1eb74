import { describe, expect, it } from "vitest";
import { anthropicForms } from "../../src/models/anthropic/forms.ts";
import { geminiForms } from "../../src/models/gemini/forms.ts";
import { eventStream } from "../support/model-server.ts";
import { KEY, provider, turn, user } from "./ask.ts";

const call = { name: "refund", arguments: '{"order":"é1"}' };

describe.each([
  ["anthropic", "x-api-key", anthropicForms, { content: [{ type: "tool_use", id: "a", name: "refund", input: {} }] }],
  ["gemini", "x-goog-api-key", geminiForms, { parts: [{ functionCall: { id: "a", name: "refund" } }] }],
])("%s over fetch", (protocol, keyHeader, forms, message) => {
  const serve = (answer = { text: "Hi" }) => provider(() => answer, protocol);
  const outcomeOf = async (answer, ...rest) => (await serve(answer)).ask(...rest);

  it.each([true, false])("shows the answer's text and never its thinking, with stream %s", async (stream) => {
    const shown = [];
    const answer = { thinking: "Secret", text: "On it, one moment.", calls: [call] };
    expect(await outcomeOf(answer, { model: { stream } }, { onText: (text) => shown.push(text) })).toMatchObject({
      ending: "complete",
      reply: { text: answer.text, calls: [call] },
      usage: { inputTokens: 10, outputTokens: 5 },
    });
    expect(shown.join("")).toBe(answer.text);
  });

  it("stores nothing twice when the text rebuilds the reply", async () => {
    expect((await outcomeOf({ text: "Hello there" })).reply).not.toHaveProperty("native");
  });

  it("row 7: keeps calls that come with a plain stop", async () => {
    expect(await outcomeOf({ calls: [call], finish: "stop" })).toMatchObject({
      ending: "complete",
      reply: { calls: [call] },
    });
  });

  it("row 9: calls a reply that was cut off truncated, though its calls look whole", async () => {
    expect(await outcomeOf({ calls: [call], finish: "length" })).toMatchObject({ ending: "truncated" });
  });

  it.each(["MALFORMED_FUNCTION_CALL", "something_new"])("row 11: does not take %s for success", async (finish) => {
    expect(await outcomeOf({ finish })).toMatchObject({ cause: "transient", message: expect.stringContaining(finish) });
  });

  it("row 12: fails a stream with no end event", async () => {
    const start = { type: "content_block_start", index: 0, content_block: { type: "text", text: "Hi" } };
    const stream = eventStream(
      protocol === "gemini"
        ? [{ candidates: [{ content: { parts: [{ text: "Hi" }] } }] }]
        : [start, { type: "message_delta", delta: { stop_reason: "end_turn" } }],
    );
    expect(await outcomeOf(stream)).toMatchObject({
      cause: "transient",
      message: expect.stringContaining("ended before"),
    });
  });

  it("row 10, row 19, row 26: makes a foreign, broken history acceptable, and shows it no foreign secrets", async () => {
    const server = await serve();
    const calls = [
      { id: "functions.a:0", name: "9.odd name", arguments: '{"cut' },
      { name: "", arguments: "[]" },
    ];
    const native = [{ type: "thinking", thinking: "FOREIGN", signature: "FOREIGN", thoughtSignature: "FOREIGN" }];
    const past = turn({ origin: `${protocol}@elsewhere.test`, text: " ", calls, native });
    past.results[0] = { text: "", isError: true };
    const history = [user("a"), user(""), turn({ origin: "chat" }), past, user("b"), past];
    expect(await server.ask({ history })).toMatchObject({ kind: "reply" });
    expect(JSON.stringify(server.requests)).not.toContain("FOREIGN");
  });

  it("row 37: hands a long delay back instead of sleeping through it", async () => {
    const answer = { status: 429, headers: { "retry-after": "86400" }, body: "Slow down" };
    expect(await outcomeOf(answer)).toMatchObject({ cause: "throttled", retryAfterMs: 86_400_000 });
  });

  it("sends the key in its header, and masks it in an error", async () => {
    const server = await serve({ status: 401, body: { error: { message: `Bad key ${KEY}` } } });
    const { message } = await server.ask({ model: { baseUrl: `${server.baseUrl}/` } }, { apiKey: `${KEY}\n` });
    expect(server.headers[0][keyHeader]).toBe(KEY);
    expect(message).toMatch(/SHOP_MODEL_KEY.*Bad key \[key\]/);
  });

  it("does not carry the key to a redirect's target", async () => {
    const target = await serve();
    const path = protocol === "gemini" ? "/v1beta/models/m:generateContent" : "/v1/messages";
    const outcome = await outcomeOf({ status: 307, headers: { location: target.baseUrl + path }, body: "" });
    expect(outcome).toMatchObject({ cause: "permanent", message: expect.stringContaining("redirect") });
    expect(target.headers).toEqual([]);
  });

  it("gives up on a silent server at the attempt's time-out", async () => {
    const server = await provider(() => new Promise(() => {}), protocol);
    const outcome = await server.ask({}, { signal: AbortSignal.timeout(20) });
    expect(outcome).toMatchObject({ cause: "transient", message: expect.stringContaining("within") });
  });

  it("retries a proxy's page, whatever its status", async () => {
    for (const status of [200, 502]) {
      const answer = { status, headers: { "content-type": "text/html" }, body: "<h1>Down</h1>" };
      expect(await outcomeOf(answer)).toMatchObject({ cause: "transient", message: expect.stringContaining("Down") });
    }
  });

  it("reads a caller's message, but not one that was cut off or has another form", () => {
    expect(forms.readCalls(message)).toEqual({ calls: [{ id: "a", name: "refund", arguments: "{}" }] });
    const cutOff = { ...message, stop_reason: "max_tokens", finishReason: "MAX_TOKENS" };
    for (const wrong of [cutOff, null, { tool_calls: [] }]) expect(forms.readCalls(wrong)).toHaveProperty("problem");
  });

  it.each([{ stream_options: {} }, { max_output_tokens: 1 }])(
    "is refused for the unknown field in %o",
    async (options) => {
      expect((await outcomeOf({}, { model: { options } })).message).toContain("unknown field");
    },
  );
});
