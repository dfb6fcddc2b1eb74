import { expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../src/core/time.ts";
import { scriptedModel } from "../../src/index.ts";
import { openShop, refund } from "./shop.ts";

const limits = { timeoutMs: 5 * SECOND_MS };
const thread = { threadId: "ticket" };
const timedOut = { status: "failed", error: { code: "timeout" } };

test("the deadline waits for a write under way, starts no other, and the thread goes on with both results", async () => {
  const writes: ((result: string) => void)[] = [];
  const execute = () => new Promise((resolve) => writes.push(resolve));
  const { stage, ask } = openShop({ agent: { limits }, refund: { execute, timeoutMs: 10 * MINUTE_MS } });
  const run = await ask([[refund("A"), refund("B")]], thread);
  await stage.pass(2 * MINUTE_MS);
  expect(await run.read()).toMatchObject({ status: "running", calls: [{ status: "running" }, { status: "failed" }] });
  writes[0]?.("receipt");
  await stage.pass(MINUTE_MS);
  expect(await run.read()).toMatchObject(timedOut);

  const next = await ask([], thread);
  await stage.drain();
  expect(await next.status()).toBe("succeeded");
  expect(stage.histories.at(-1)?.[1]).toMatchObject({
    results: [{ text: "receipt" }, { text: expect.stringContaining("cancelled") }],
  });
  expect(writes).toHaveLength(1);
});

test("the deadline ends a run whose model hangs, and the thread goes on", async () => {
  const model = scriptedModel(({ input }) => (input === "Hang" ? new Promise(() => {}) : "Done."));
  const { stage } = openShop({ agent: { limits, model } });
  const run = await stage.start({ agent: "shop", input: "Hang", ...thread });
  await stage.pass(limits.timeoutMs + SECOND_MS);
  expect(await run.read()).toMatchObject(timedOut);

  const next = await stage.start({ agent: "shop", input: "And now?", ...thread });
  await stage.drain();
  expect(await next.read()).toMatchObject({ status: "succeeded", output: "Done." });
});

test("a write does not start if the deadline passes during its check", async () => {
  let pass = () => {};
  const check = () => new Promise<void>((resolve) => (pass = resolve));
  const { stage, ask, refunds } = openShop({ agent: { limits }, refund: { check } });
  const run = await ask([[refund()]]);
  await stage.drain();
  await stage.skip(limits.timeoutMs + SECOND_MS);
  pass();
  await stage.pass(SECOND_MS);
  expect([await run.read(), refunds]).toMatchObject([timedOut, []]);
});
