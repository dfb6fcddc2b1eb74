import { expect, test } from "vitest";
import { theatre } from "./theatre.ts";

test.each([
  ["to the input is asked for again", [[" \n"], ["Hi"]], { status: "succeeded", output: "Hi" }],
  ["every time fails the run", Array(10).fill([]), { status: "failed", error: { code: "model_error" } }],
  ["after results is a success", [[{ tool: "look" }], []], { status: "succeeded", output: "" }],
])("an empty reply %s", async (_hazard, attempts, ended) => {
  const world = theatre(attempts);
  const run = await world.start(false);
  await world.pass(120_000);
  expect(await (await world.request(run.path)).json()).toMatchObject(ended);
});
