import { expect, test } from "vitest";
import { theatre } from "./theatre.ts";

test("a streamed completion whose run ends just after the last poll gets the rest of its text", async () => {
  const world = theatre([["Almost ", 25_100, "done."]]);
  const [endsAt, { query }] = [world.clock.now() + 25_000, world.table];
  let isLastPoll = true;
  world.table.query = async (range) => {
    const items = await query(range);
    if (isLastPoll && world.clock.now() >= endsAt && JSON.stringify(range).includes("text#")) {
      isLastPoll = false;
      await new Promise((resolve) => world.clock.after(1000, resolve));
    }
    return items;
  };
  const body = JSON.stringify({ model: "writer", stream: true, messages: [{ role: "user", content: "Go" }] });
  const reply = world.request("/v1/chat/completions", { method: "POST", body, eventHoldMs: 1000 });
  const text = reply.then((response) => response.text());
  await world.pass(27_000);
  expect(isLastPoll).toBe(false);
  expect((await text).match(/(?<="content":")[^"]*/g).join("")).toBe("Almost done.");
  expect(await text).toMatch(/\[DONE\]\n\n$/);
});
