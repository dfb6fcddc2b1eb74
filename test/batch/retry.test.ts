import { expect, test } from "vitest";
import { numbers, openMill, pay, payOnce } from "./mill.ts";

function fail(message = "The key is wrong."): never {
  throw new Error(message);
}

test.for(["receipt", "", 0, null])(
  "retries repeat no write that returned %j, though the model asks again",
  async (receipt) => {
    let tries = 1;
    let asked = 0;
    const mill = openMill({
      receipt,
      script(view) {
        if (view.input !== "1") return payOnce(view);
        if (asked++ % 2 === 0) return pay("1");
        return tries++ < 3 ? fail() : "at last";
      },
    });
    const batch = await mill.start(3);
    for (const _ of numbers(2)) {
      expect(await batch.after()).toMatchObject({
        status: "completed",
        counts: { succeeded: 2, failed: 1, pending: 0 },
      });
      await batch.tell("retry");
    }
    expect((await batch.after()).counts).toMatchObject({ succeeded: 3, failed: 0 });
    expect((await batch.results()).map(({ output }) => output)).toEqual(["paid 0", "at last", "paid 2"]);
    expect(mill.paidInOrder()).toEqual(numbers(3));
  },
);

test("a retry shows the model the write that it made, also after a try that failed at once", async () => {
  let failures = 2;
  const mill = openMill({ script: (view) => (view.round === 2 && failures-- > 0 ? fail() : payOnce(view)) });
  const batch = await mill.start(1);
  for (const _ of numbers(2)) {
    expect((await batch.after()).counts.failed).toBe(1);
    await batch.tell("retry");
  }
  expect([(await batch.after()).counts.succeeded, mill.paid]).toEqual([1, ["0"]]);
  expect(JSON.stringify(mill.stage.histories.at(-1))).toContain("receipt");
});

test("a retry does not repeat a write that a person found to have landed", async () => {
  let asked = 0;
  let executed = 0;
  const { stage, start } = openMill({
    tool: { execute: () => fail(`Connection lost in attempt ${++executed}.`) },
    script: () => [() => pay("0"), fail, () => pay("0"), () => "done"][asked++](),
  });
  const batch = await start(1);
  expect((await batch.recovered()).counts.waiting).toBe(1);
  const [{ runId }] = await batch.results();
  const { calls } = await stage.succeed("GET", `/v1/runs/${runId}`);
  await stage.succeed("POST", `/v1/runs/${runId}/calls/${calls[0].id}/resolve`, { outcome: "succeeded" });
  expect((await batch.after()).counts.failed).toBe(1);
  await batch.tell("retry");
  expect([(await batch.recovered()).counts.succeeded, executed]).toEqual([1, 1]);
});

test("rows that fail alike pause the batch, and one retry finishes it", async () => {
  let isBroken = true;
  const mill = openMill({ script: (view) => (isBroken ? fail() : payOnce(view)) });
  const batch = await mill.start(60, { concurrency: 4 });
  const { pause, counts } = await batch.after();
  expect(pause).toEqual({ code: "failures", message: expect.stringContaining("The key is wrong.") });
  expect(counts.failed).toBeLessThanOrEqual(10 + 4);
  isBroken = false;
  await mill.stage.skip(1_000);
  await batch.tell("retry");
  expect(await batch.after()).toMatchObject({ status: "completed", counts: { succeeded: 60, failed: 0 } });
  expect(mill.paidInOrder()).toEqual(numbers(60));
});

test("scattered failures do not pause the batch", async () => {
  const batch = await openMill({ script: ({ input }) => (input % 2 ? fail() : "done") }).start(40);
  expect(await batch.after()).toMatchObject({ status: "completed", counts: { succeeded: 20, failed: 20 } });
});
