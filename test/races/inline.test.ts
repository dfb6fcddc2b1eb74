import { expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../src/core/time.ts";
import { defineAgent, defineApp, defineTool, scriptedModel, ToolError } from "../../src/index.ts";
import { stage } from "../support/stage.ts";

/** The input lists each round's tools. `peek` is inline, and `save` is a queued write. */
function openDesk({ peek = {}, limits = {}, think = () => undefined } = {}) {
  const ran: string[] = [];
  const tool = (name, more) =>
    defineTool({ name, description: name, parameters: { type: "object" }, execute: () => ran.push(name), ...more });
  const model = scriptedModel(async ({ input, round }) => {
    await think();
    const names = JSON.parse(input)[round - 1];
    return names ? { calls: names.map((name) => ({ tool: name })) } : "Done.";
  });
  const tools = [tool("peek", { effect: "read", inline: true, ...peek }), tool("save", { effect: "write" })];
  const staged = stage(defineApp({ agents: [defineAgent({ name: "desk", model, tools, limits })] }));
  return { stage: staged, ran, ask: (rounds) => staged.start({ agent: "desk", input: JSON.stringify(rounds) }) };
}

test("rounds of inline reads take one message in all", async () => {
  const { stage, ask, ran } = openDesk();
  const run = await ask([["peek", "peek"], ["peek"]]);
  await stage.deliver();
  expect(await run.read()).toMatchObject({ status: "succeeded", calls: [{ result: 1 }, { result: 2 }, { result: 3 }] });
  expect([ran.length, await stage.deliver()]).toEqual([3, false]);
});

test("an inline read behind a write waits for it", async () => {
  const { stage, ask, ran } = openDesk();
  const run = await ask([["save", "peek"]]);
  await stage.drain();
  expect([await run.status(), ran]).toEqual(["succeeded", ["save", "peek"]]);
});

test("going straight on does not pass the limit on rounds", async () => {
  const { stage, ask, ran } = openDesk({ limits: { maxRounds: 2 } });
  const run = await ask([["peek"], ["peek"], ["peek"]]);
  await stage.drain();
  expect([(await run.read()).error.code, ran.length]).toEqual(["max_rounds", 2]);
});

test("an attempt that may be repeated goes on through the queue, with its count", async () => {
  const execute = (_args, { attempt }) => {
    if (attempt === 1) throw new ToolError("busy", "Later.", { retryable: true });
    return "found";
  };
  const { stage, ask } = openDesk({ peek: { execute } });
  const run = await ask([["peek"]]);
  await stage.pass(5 * SECOND_MS);
  expect(await run.read()).toMatchObject({ status: "succeeded", calls: [{ attempts: 2, result: "found" }] });
});

test("a read that kills the loop every time fails as a call, and the run goes on", async () => {
  const { stage, ask } = openDesk({ peek: { execute: () => stage.die() } });
  const run = await ask([["peek"]]);
  await stage.pass(14 * MINUTE_MS);
  expect(await run.read()).toMatchObject({ status: "succeeded", calls: [{ error: { code: "timeout" } }] });
});

test("a cancel while the model thinks keeps its reads from running", async () => {
  let answer = () => {};
  const { stage, ask, ran } = openDesk({ think: () => new Promise((resolve) => (answer = resolve)) });
  const run = await ask([["peek"]]);
  await stage.deliver();
  await run.cancel();
  await stage.skip(SECOND_MS);
  answer();
  await stage.pass(SECOND_MS);
  expect([await run.status(), ran]).toEqual(["cancelled", []]);
});

test("a sweep during a slow reply does not stall the next round", async () => {
  const replies = [];
  const { stage, ask } = openDesk({ think: () => new Promise((resolve) => replies.push(resolve)) });
  const run = await ask([["peek"]]);
  // The run's wake time, a minute after its start, falls within the model's first reply.
  await stage.skip(29 * SECOND_MS);
  await stage.deliver();
  await stage.skip(33 * SECOND_MS);
  await stage.sweep();
  replies[0]();
  await stage.pass(1);
  expect(replies).toHaveLength(2);
  replies[1]();
  await stage.pass(1);
  expect(await run.status()).toBe("succeeded");
});

test("an inline read that needs approval still waits for it", async () => {
  const { stage, ask, ran } = openDesk({ peek: { approval: true } });
  const run = await ask([["peek"]]);
  await stage.drain();
  expect([await run.status(), ran]).toEqual(["waiting", []]);
});

test("a read that takes longer than the model may is not taken for a crash", async () => {
  const reads = [];
  const execute = () => new Promise((resolve) => reads.push(resolve));
  const { stage, ask } = openDesk({ peek: { execute, timeoutMs: 5 * MINUTE_MS } });
  const run = await ask([["peek"]]);
  await stage.pass(4 * MINUTE_MS);
  reads[0]("found");
  await stage.pass(SECOND_MS);
  expect([await run.status(), reads.length, stage.histories.length]).toEqual(["succeeded", 1, 2]);
});
