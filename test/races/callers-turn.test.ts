import { describe, expect, it } from "vitest";
import { MINUTE_MS } from "../../src/core/time.ts";
import { CLAIM, openShop } from "./shop.ts";

const message = { tool_calls: [{ id: "a", function: { name: "refund", arguments: '{"order":"A"}' } }] };
const submit = (stage) => stage.request("POST", "/v1/tool-calls", { agent: "shop", protocol: "chat", message });

describe("a caller's own calls", () => {
  it("go straight to their workers", async () => {
    const { stage } = openShop();
    await submit(stage);
    expect(stage.sent("api").map(({ queue }) => queue)).toEqual(["worker:default"]);
  });

  it.each([
    ["before", "api puts head", 0],
    ["after", "api puts head", 1],
    ["before", "api sends", 1],
  ] as const)("run only if the head was stored, when the API dies %s '%s'", async (when, moment, writes) => {
    const { stage, refunds, shown } = openShop();
    stage.crash(when, moment);
    await expect(submit(stage)).rejects.toThrow("died");
    await stage.pass(3 * MINUTE_MS);
    expect([refunds.length, (await stage.listed("succeeded")).length, shown]).toEqual([writes, writes, []]);
  });

  it("give no output while a write's outcome is unknown", async () => {
    const { stage } = openShop();
    stage.crash("after", CLAIM);
    const { id } = (await submit(stage)).body;
    await stage.pass(5 * MINUTE_MS);
    const { body } = await stage.request("POST", `/v1/runs/${id}/cancel`, {});
    expect(body).toMatchObject({ status: "waiting", output: null, calls: [{ status: "unknown" }] });
  });
});
