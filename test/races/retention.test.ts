import { describe, expect, it } from "vitest";
import { DAY_MS, MINUTE_MS } from "../../src/core/time.ts";
import { byOrder, openShop, REPORT, refund } from "./shop.ts";

const thread = { threadId: "chat" };
const daily = { sweepEveryMs: DAY_MS };

describe("TTL deletes a thread piece by piece", () => {
  it("gives a new run none of the turns of the run whose number it takes", async () => {
    const { stage, ask, refunds } = openShop();
    await ask([[refund("A")]], thread);
    await stage.drain();
    await stage.skip(38 * DAY_MS);
    expect(stage.deleteExpired()).toEqual(["head"]);
    const run = await ask([[refund("B")]], thread);
    await stage.drain();

    expect(refunds).toEqual([{ order: "A" }, { order: "B" }]);
    expect(await run.read()).toMatchObject({ status: "succeeded", calls: [{ result: "refund 2" }] });
  });

  it.each([
    { days: 29, status: 200, entries: 4 },
    { days: 30, status: 404, entries: 1 },
    { days: 36, status: 404, entries: 1 },
  ])("still has every record after $days days, when reading gives $status", async ({ days, status, entries }) => {
    const { stage, ask } = openShop();
    const old = await ask([[refund()]], thread);
    await stage.drain();
    await stage.skip(days * DAY_MS);
    await ask([], thread);
    await stage.drain();

    expect(stage.deleteExpired()).toEqual([]);
    expect((await stage.request("GET", `/v1/runs/${old.id}`)).status).toBe(status);
    expect(stage.histories.at(-1)).toHaveLength(entries);
  });

  it.each(["head", "start", "turn 1", "call 1.0", "turn 2"])(
    "shows the model nothing of a run that has lost its %s",
    async (part) => {
      const { stage, ask } = openShop();
      await ask([[refund()]], thread);
      await stage.drain();
      await stage.skip(61 * DAY_MS);
      expect(stage.deleteExpired(part)).toEqual([part]);
      const run = await ask([], thread);
      await stage.drain();

      expect(await run.status()).toBe("succeeded");
      expect(stage.histories.at(-1)).toEqual([{ role: "user", text: "[]" }]);
    },
  );
});

describe("an unfinished run outlives its records' first TTL", () => {
  it("has them renewed, chunks too, for as long as it waits", async () => {
    const { stage, ask, refunds } = openShop();
    stage.crash("before", "worker puts call 1.1 succeeded");
    const run = await ask([[refund("A"), refund("B")]], { context: { note: "x".repeat(130_000) } });
    for (let month = 0; month < 4; month++) {
      await stage.pass(30 * DAY_MS, daily);
      stage.deleteExpired();
    }
    await run.decide(1, "resolve", { outcome: "succeeded" });
    await stage.drain();

    expect(refunds).toHaveLength(2);
    expect(await run.read()).toMatchObject({ status: "succeeded", calls: [{ result: "refund 1" }, {}] });
  });

  it("fails with `expired` rather than repeat a write, if nothing swept it", async () => {
    const { stage, ask, refunds } = openShop({ agent: { limits: { timeoutMs: 365 * DAY_MS } } });
    stage.crash("before", REPORT);
    const run = await ask([[refund()]], thread);
    await stage.drain();
    await stage.skip(61 * DAY_MS);
    expect(stage.deleteExpired("call")).toEqual(["call 1.0"]);
    expect(await stage.deliver("worker:default")).toBe(true);
    await stage.pass(5 * MINUTE_MS);

    expect(refunds).toHaveLength(1);
    expect(await run.read()).toMatchObject({ status: "failed", error: { code: "expired" } });
    const next = await ask([], thread);
    await stage.drain();
    expect(await next.status()).toBe("succeeded");
  });
});

describe("a business key and its owner expire apart", () => {
  const keyed = { refund: { idempotencyKey: byOrder } };

  it("answers a repeat for 30 days, though the owner has gone, and is then free", async () => {
    const { stage, ask, refunds } = openShop({ ...keyed, retentionMs: DAY_MS });
    await ask([[refund()]]);
    await stage.drain();
    await stage.skip(30 * DAY_MS - 1);
    expect(stage.deleteExpired()).toEqual(["head"]);
    const repeat = await ask([[refund()]]);
    await stage.drain();
    expect(await repeat.call(0)).toMatchObject({ repeat: true, result: "refund 1" });
    await stage.skip(1);
    await ask([[refund()]]);
    await stage.drain();

    expect(refunds).toHaveLength(2);
  });

  it("has the result before the owner's run ends, though the worker died in between", async () => {
    const { stage, ask } = openShop(keyed);
    stage.crash("after", REPORT);
    const run = await ask([[refund()]]);
    await stage.drain();
    stage.purge();
    await stage.pass(5 * MINUTE_MS);

    expect(await run.status()).toBe("succeeded");
    const [key] = stage.items("business key");
    expect(key).toMatchObject({ data: expect.stringContaining("refund 1"), ttl: expect.any(Number) });
  });

  it("never expires while its owner is unsettled", async () => {
    const { stage, ask, refunds } = openShop(keyed);
    stage.crash("before", REPORT);
    const owner = await ask([[refund()]]);
    await stage.pass(100 * DAY_MS, daily);
    expect(stage.deleteExpired()).toEqual([]);
    const rival = await ask([[refund()]]);
    await stage.drain();
    expect(await rival.call(0)).toMatchObject({ blockedBy: { runId: owner.id } });
    await owner.decide(0, "resolve", { outcome: "succeeded", result: "found it" });
    await stage.drain();

    expect(refunds).toHaveLength(1);
    expect(await rival.call(0)).toMatchObject({ repeat: true, result: "found it" });
  });
});
