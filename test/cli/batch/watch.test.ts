import { expect, test } from "vitest";
import { remoteBatch } from "../../../src/cli/batch/remote.ts";
import { watch } from "../../../src/cli/batch/watch.ts";

const waitingOn = (status) => ({ status: "waiting", calls: [{ status }] });
const undecided = (count) => Array(count).fill(waitingOn("awaiting_approval"));

/** Each poll meets the next moment: the batch's status, and the runs of the rows that are listed as waiting. */
function watchThrough(...moments) {
  let [now] = moments;
  const batches = {
    async get() {
      now = moments.shift();
      return { status: now.status, counts: { running: 0, waiting: now.counted ?? now.runs.length } };
    },
    results: async () => ({ results: now.runs.map((_, row) => ({ id: `${row}`, runId: `${row}` })), next: null }),
  };
  const client = { batches, runs: { get: async (row) => now.runs[row] } };
  const ignore = () => {};
  return watch(remoteBatch(client, "b", new AbortController().signal, ignore), ignore);
}

test.for([10, 24])("an approved row behind %i undecided ones is seen to its end", async (ahead) => {
  const { batch, waiting } = await watchThrough(
    { status: "waiting", runs: [...undecided(ahead), { status: "running", calls: [] }] },
    { status: "waiting", runs: undecided(ahead) },
  );
  expect(batch.counts.waiting).toBe(ahead);
  expect(waiting).toHaveLength(10);
});

test("a row that has ended, and is not yet counted, is not reported as waiting", async () => {
  const { batch } = await watchThrough(
    { status: "waiting", runs: undecided(1), counted: 2 },
    { status: "waiting", runs: undecided(1) },
  );
  expect(batch.counts.waiting).toBe(1);
});

test("nobody is asked for an approval that a cancel is about to withdraw", async () => {
  const standstill = await watchThrough(
    { status: "cancelling", runs: undecided(1) },
    { status: "cancelling", runs: [] },
    { status: "cancelled", runs: [] },
  );
  expect(standstill).toMatchObject({ batch: { status: "cancelled" }, waiting: [] });
});

test("a cancel that is held up by an unknown write does not hang the command", async () => {
  const { waiting } = await watchThrough({ status: "cancelling", runs: [waitingOn("unknown")] });
  expect(waiting).toHaveLength(1);
});
