import { describe, expect, it } from "vitest";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../src/core/time.ts";
import { scriptedModel } from "../../src/index.ts";
import type { Stage, StagedRun } from "../support/stage.ts";
import { CLAIM, openShop, REPORT, refund } from "./shop.ts";

// Short enough that the deadline comes while a claim is still fresh.
const agent = { limits: { timeoutMs: SECOND_MS } };

describe.each([
  { name: "cancel", by: "api", end: { status: "cancelled" }, stop: (_: Stage, run: StagedRun) => run.cancel() },
  {
    name: "the deadline",
    by: "sweeper",
    end: { status: "failed", error: { code: "timeout" } },
    stop: (stage: Stage) => stage.skip(SECOND_MS).then(stage.sweep),
  },
])("$name meets a worker's claim", ({ by, end, stop }) => {
  it("starts nothing when the stop lands first", async () => {
    const { stage, ask, refunds } = openShop({ agent });
    const worker = stage.pause("before", CLAIM);
    const run = await ask([[refund()]]);
    await stage.drain();
    await stop(stage, run);
    await worker.resume();
    await stage.pass(5 * MINUTE_MS);

    expect(refunds).toEqual([]);
    expect(await run.read()).toMatchObject({ ...end, calls: [{ attempts: 0, error: { code: "cancelled" } }] });
  });

  it("waits for the write, and starts no other, when the claim lands first", async () => {
    const { stage, ask, refunds } = openShop({ agent });
    const worker = stage.pause("after", CLAIM);
    const run = await ask([[refund("A"), refund("B")]]);
    await stage.drain();
    await stop(stage, run);
    expect(await run.status()).toBe("running");
    await worker.resume();
    await stage.drain();

    expect(refunds).toEqual([{ order: "A" }]);
    const calls = [{ status: "succeeded" }, { error: { code: "cancelled" } }];
    expect(await run.read()).toMatchObject({ ...end, calls });
  });

  it("does not call a write cancelled that was claimed between the flag and the closing", async () => {
    const { stage, ask, refunds } = openShop({ agent });
    const claiming = stage.pause("before", CLAIM);
    const closing = stage.pause("before", `${by} puts call 1.0 failed`);
    const reporting = stage.pause("before", REPORT);
    const run = await ask([[refund()]]);
    await stage.drain();
    const stopping = stop(stage, run);
    await closing.reached;
    await claiming.resume();
    await closing.resume();
    await stopping;
    expect(await run.status()).toBe("running");
    await reporting.resume();
    await stage.drain();

    expect(refunds).toHaveLength(1);
    expect(await run.read()).toMatchObject({ ...end, calls: [{ status: "succeeded" }] });
  });

  it("keeps the run open while a write is unknown, and does not retry it afterwards", async () => {
    const { stage, ask, refunds } = openShop({ agent });
    stage.crash("after", CLAIM);
    const run = await ask([[refund()]]);
    await stage.drain();
    await stop(stage, run);
    await stage.pass(HOUR_MS);
    expect(await run.read()).toMatchObject({ status: "waiting", calls: [{ status: "unknown" }] });
    await run.decide(0, "resolve", { outcome: "retry", attempt: 1 });
    await stage.pass(5 * MINUTE_MS);

    expect(refunds).toEqual([]);
    expect(await run.read()).toMatchObject(end);
  });
});

describe("a frozen loop wakes", () => {
  it("adds no turn to a run that has ended", async () => {
    const { stage, ask, refunds } = openShop();
    const loop = stage.pause("before", "loop puts turn 1");
    const run = await ask([[refund()]]);
    await stage.drain();
    await run.cancel();
    await loop.resume();
    await stage.pass(5 * MINUTE_MS);

    expect(refunds).toEqual([]);
    expect(await run.read()).toMatchObject({ status: "cancelled", turns: [], calls: [] });
  });

  it("has its calls closed when its turn beats the end to the slot", async () => {
    const { stage, ask, refunds } = openShop();
    const loop = stage.pause("before", "loop puts turn 1");
    const api = stage.pause("before", "api puts turn 1");
    const run = await ask([[refund()]]);
    await stage.drain();
    const cancelling = run.cancel();
    await api.reached;
    await loop.resume();
    await api.resume();
    await cancelling;
    await stage.drain();

    expect(refunds).toEqual([]);
    expect(await run.read()).toMatchObject({ status: "cancelled", calls: [{ error: { code: "cancelled" } }] });
  });

  it.each(["loop puts chunk", "loop puts turn 1"])(
    "leaves its successor's large reply whole, having frozen before '%s'",
    async (moment) => {
      const replies = ["a", "b"].map((letter) => letter.repeat(300_000));
      const { stage, ask } = openShop({ agent: { model: scriptedModel(() => replies.shift() ?? "") } });
      const loop = stage.pause("before", moment);
      const run = await ask([]);
      await stage.pass(10 * MINUTE_MS);
      await loop.resume();

      expect((await run.read()).output === "b".repeat(300_000)).toBe(true);
    },
  );
});

it.each(["cold", "warm"])(
  "a cancel in the last allowed round ends the run as cancelled, in a %s loop",
  async (heat) => {
    const release = { agent: { limits: { maxRounds: 1 } } };
    const { stage, ask, deploy } = openShop(release);
    const run = await ask([[refund()]]);
    const report = stage.pause("before", REPORT);
    await stage.drain();
    await run.cancel();
    if (heat === "cold") deploy(release);
    await report.resume();
    await stage.drain();

    expect(await run.read()).toMatchObject({ status: "cancelled", error: null });
  },
);
