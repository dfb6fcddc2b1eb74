import { describe, expect, it } from "vitest";
import { chatForms } from "../../src/models/chat/forms.ts";
import { deltaChunk, eventStream } from "../support/model-server.ts";
import { outcomeOf } from "./ask.ts";

const piece = (where, name, args) => ({ ...where, function: { name, arguments: args } });
const callStream = (pieces, finish = "tool_calls") =>
  eventStream([...pieces.map((one) => deltaChunk({ tool_calls: [one].flat() })), deltaChunk({}, finish), "[DONE]"]);

describe("assembling streamed calls", () => {
  const first = { id: "a", name: "f", arguments: '{"n":1}' };
  const second = { id: "b", name: "f", arguments: '{"n":2}' };
  const anonymous = [first, second].map(({ id, ...call }) => call);

  it.each([
    [
      "row 1: parallel calls that all have index 0 stay apart",
      [
        piece({ index: 0, id: "a" }, "f", '{"n":1}'),
        piece({ index: 0, id: "b" }, "f", '{"n":'),
        piece({ index: 0 }, "", "2}"),
      ],
      [first, second],
    ],
    [
      "row 2: with no index, a piece goes by its id, or else to the latest call",
      [
        piece({ id: "a" }, "f", '{"n":'),
        piece({ id: "b" }, "f", '{"n":'),
        piece({ id: "a" }, "", "1}"),
        piece({}, "", "2}"),
      ],
      [first, second],
    ],
    [
      "interleaved pieces go by their index",
      [
        piece({ index: 0, id: "a" }, "f", '{"n":'),
        piece({ index: 1, id: "b" }, "f", '{"n":'),
        piece({ index: 0 }, null, "1}"),
        piece({ index: 1 }, null, "2}"),
      ],
      [first, second],
    ],
    [
      "row 3: an id and a name repeated in each chunk make one call",
      [piece({ index: 0, id: "a" }, "f", '{"n":'), piece({ index: 0, id: "a" }, "f", "1}")],
      [first],
    ],
    [
      "one id at two indexes makes two calls",
      [piece({ index: 0, id: "a" }, "f", '{"n":1}'), piece({ index: 1, id: "a" }, "f", '{"n":2}')],
      [first, { ...second, id: "a" }],
    ],
    [
      "whole calls with neither id nor index stay apart",
      [piece({ id: "" }, "f", '{"n":1}'), piece({ id: "" }, "f", '{"n":2}')],
      anonymous,
    ],
    ["row 6: arguments sent as an object become text", [piece({ id: "a" }, "f", { n: 1 })], [first]],
  ])("%s", async (_hazard, pieces, calls) => {
    expect((await outcomeOf(callStream(pieces))).reply.calls).toEqual(calls);
  });
});

describe.each([true, false])("a reply, with stream: %s", (stream) => {
  const ask = (answer, connection) => outcomeOf(answer, { model: { stream } }, connection);

  it("keeps any Unicode, reports usage, and stores nothing native", async () => {
    const text = "Grüße 👩‍👩‍👧 日本語\n\ndata: [DONE]\u2028\u0000";
    const deltas = [];
    const usage = { inputTokens: 7, outputTokens: 3 };
    const outcome = await ask({ text, usage }, { onText: (delta) => deltas.push(delta) });
    const reply = { text, calls: [], origin: expect.stringMatching(/^chat@127\.0\.0\.1:\d+$/) };
    expect(outcome).toStrictEqual({ kind: "reply", ending: "complete", usage, reply });
    expect(deltas.join("")).toBe(text);
    expect(deltas.length > 1).toBe(stream);
  });

  it("row 14: keeps two calls that share an id", async () => {
    const calls = ['{"n":1}', '{"n":2}'].map((args) => ({ id: "same", name: "f", arguments: args }));
    expect((await ask({ calls })).reply.calls).toEqual(calls);
  });

  it.each(["", " ", "null"])("row 5: reads the arguments %j as none, unless the reply was cut off", async (args) => {
    const calls = [{ name: "f", arguments: args }];
    expect(await ask({ calls })).toMatchObject({ ending: "complete", reply: { calls: [{ arguments: "{}" }] } });
    expect(await ask({ calls, finish: "length" })).toMatchObject({ ending: "truncated", reply: { calls } });
  });

  it("row 7: keeps calls that are labelled stop", async () => {
    const calls = [{ name: "f", arguments: "{}" }];
    expect(await ask({ calls, finish: "stop" })).toMatchObject({ ending: "complete", reply: { calls } });
  });

  it("row 8: invents no call for the label tool_calls", async () => {
    expect(await ask({ finish: "tool_calls" })).toMatchObject({ ending: "complete", reply: { calls: [] } });
  });

  it("row 9, row 10: does not repair cut-off arguments that are labelled whole", async () => {
    const calls = [{ name: "f", arguments: '{"cents": 10' }];
    expect((await ask({ calls })).reply.calls).toMatchObject(calls);
  });

  it("takes a content filter for a refusal", async () => {
    expect(await ask({ text: "Well", finish: "content_filter" })).toMatchObject({ ending: "refused" });
  });

  it.each(["error", "abort", "insufficient_system_resource"])(
    "row 11: does not take %s for success",
    async (finish) => {
      const outcome = await ask({ calls: [{ name: "f", arguments: "" }], finish });
      expect(outcome).toMatchObject({ cause: "transient", message: expect.stringContaining(finish) });
    },
  );
});

describe("the end of a stream", () => {
  it("row 12: is demanded, even after a call that looks whole", async () => {
    const outcome = await outcomeOf(eventStream([deltaChunk({ tool_calls: [piece({ id: "a" }, "f", "{}")] })]));
    expect(outcome).toMatchObject({ cause: "transient", message: expect.stringContaining("ended before") });
  });

  it("may be a finish reason alone", async () => {
    expect(await outcomeOf(eventStream([deltaChunk({ content: "Hi" }, "stop")]))).toMatchObject({ ending: "complete" });
  });

  it("is no reply by itself", async () => {
    expect(await outcomeOf(eventStream(["[DONE]"]))).toMatchObject({ cause: "transient" });
  });

  it("does not let a later stop hide a cut-off", async () => {
    const outcome = await outcomeOf(eventStream([deltaChunk({}, "length"), deltaChunk({}, "stop"), "[DONE]"]));
    expect(outcome.ending).toBe("truncated");
  });
});

it("reads a whole reply from a gateway that ignores stream, and counts reasoning that only the total holds", async () => {
  const usage = { prompt_tokens: 35, completion_tokens: 12, total_tokens: 109 };
  const outcome = await outcomeOf({ status: 200, body: { choices: [{ message: { content: "Hi" } }], usage } });
  expect(outcome).toMatchObject({ reply: { text: "Hi" }, usage: { inputTokens: 35, outputTokens: 74 } });
});

it("counts usage once when a stream reports it twice", async () => {
  const usage = { prompt_tokens: 5, completion_tokens: 2 };
  const chunks = [{ ...deltaChunk({ content: "Hi" }, "stop"), x_groq: { usage } }, { choices: [], usage }, "[DONE]"];
  expect((await outcomeOf(eventStream(chunks))).usage).toEqual({ inputTokens: 5, outputTokens: 2 });
});

describe("a call whose arguments may never have arrived", () => {
  const named = piece({ id: "a" }, "f", "");

  it.each([
    [null, ""],
    ["tool_calls", "{}"],
  ])("with the finish reason %s, has the arguments %j, streamed or from a caller", async (finish_reason, text) => {
    const calls = [{ id: "a", name: "f", arguments: text }];
    expect((await outcomeOf(callStream([named], finish_reason))).reply.calls).toEqual(calls);
    const choice = { finish_reason, message: { tool_calls: [named] } };
    for (const reply of [choice, { choices: [choice] }]) expect(chatForms.readCalls(reply)).toEqual({ calls });
  });

  it.each(["length", "content_filter"])("is refused in a caller's reply that ended with %s", (finish_reason) => {
    const choice = { finish_reason, message: { tool_calls: [named] } };
    for (const reply of [choice, { choices: [choice] }]) expect(chatForms.readCalls(reply).problem).toMatch(/cut off/);
  });
});
