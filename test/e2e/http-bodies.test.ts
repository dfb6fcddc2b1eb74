import { afterAll, expect, test } from "vitest";
import { defineAgent, defineApp, scriptedModel } from "../../src/index.ts";
import { startTestSystem } from "../support/system.ts";

const echo = defineAgent({ name: "echo", model: scriptedModel(({ input }) => `${input.length}`) });
const system = await startTestSystem(defineApp({ agents: [echo] }));
afterAll(() => system.close());

test.for([
  [10, 201],
  [1024 * 1024, 413],
])("a chunked body, which declares no length, with an input of %i gets %i", async ([length, status]) => {
  const response = await fetch(`${system.url}/v1/runs`, {
    method: "POST",
    headers: { authorization: `Bearer ${system.adminKey}` },
    body: new Blob([JSON.stringify({ agent: "echo", input: "x".repeat(length) })]).stream(),
    duplex: "half",
  });
  expect(response.status).toBe(status);
});
