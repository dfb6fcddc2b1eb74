import { describe } from "vitest";
import { z } from "zod";
import { ToolError } from "../../src/index.ts";
import { crash, refused, scriptedCases, statuses } from "./scripted-cases.ts";

const scenario = scriptedCases();
const parameters = { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] };
const approval = true;

function atMost(limit) {
  return ({ cents }) => {
    if (cents > limit) throw new ToolError("over_limit", "That is too much.");
  };
}

describe.concurrent("approvals", () => {
  scenario(
    "only a call that the predicate picks waits, and it runs once approved",
    { approval: ({ cents }) => cents > 50 },
    async (t) => {
      t.expect((await t.run([{ cents: 5 }])).status).toBe("succeeded");
      const run = await t.run([{ cents: 99 }]);
      t.expect(run).toMatchObject({ status: "waiting", calls: [{ status: "awaiting_approval", attempts: 0 }] });
      t.expect(Date.parse(run.calls[0].approvalExpiresAt)).toBeGreaterThan(Date.now());
      t.expect(t.executed).toEqual([{ cents: 5 }]);
      t.expect(await t.approve(run)).toMatchObject({ status: "succeeded", output: "Done" });
      t.expect(t.executed).toEqual([{ cents: 5 }, { cents: 99 }]);
      t.expect(t.shown()).toEqual(["paid"]);
    },
  );

  scenario("of decisions that race, one wins and the rest are refused", { approval }, async (t) => {
    const run = await t.run();
    const replies = await Promise.allSettled([t.approve(run), t.deny(run), t.approve(run), t.deny(run)]);
    t.expect(replies.flatMap(({ reason }) => reason?.problem.code ?? [])).toEqual(Array(3).fill("wrong_state"));
    const wasApproved = replies.findIndex(({ status }) => status === "fulfilled") % 2 === 0;
    t.expect(statuses(await t.ended(run))).toEqual([wasApproved ? "succeeded" : "failed"]);
    t.expect(t.executed).toHaveLength(wasApproved ? 1 : 0);
  });

  scenario(
    "an edit must fit the schema, is what runs, and is told to the model",
    { approval, parameters },
    async (t) => {
      const run = await t.run([{ cents: 99 }]);
      await t
        .expect(t.approve(run, { arguments: { cents: "7" } }))
        .rejects.toMatchObject(refused(400, "invalid_arguments"));
      await t.expect(t.approve(run, { argument: { cents: 7 } })).rejects.toMatchObject(refused(400, "invalid_request"));
      t.expect((await t.approve(run, { arguments: { cents: 7 } })).calls[0].arguments).toEqual({ cents: 7 });
      t.expect(t.executed).toEqual([{ cents: 7 }]);
      t.expect(t.shown()).toEqual(['A person changed the arguments to {"cents":7}.\npaid']);
    },
  );

  scenario(
    "check refuses before anyone is asked, and an edit cannot get round it",
    { approval, check: atMost(100) },
    async (t) => {
      const overLimit = { status: "succeeded", calls: [{ error: { code: "over_limit" } }] };
      t.expect(await t.run([{ cents: 101 }])).toMatchObject(overLimit);
      t.expect(await t.approve(await t.run([{ cents: 99 }]), { arguments: { cents: 500 } })).toMatchObject(overLimit);
      t.expect(t.executed).toEqual([]);
    },
  );

  let balance = 100;
  scenario(
    "a rule that stopped holding during the wait stops the call",
    { approval, check: (args) => atMost(balance)(args) },
    async (t) => {
      const run = await t.run([{ cents: 99 }]);
      balance = 0;
      t.expect((await t.approve(run)).calls[0].error.code).toBe("over_limit");
      t.expect(t.executed).toEqual([]);
    },
  );

  scenario("a denied call never runs, and the model gets the reason", { approval }, async (t) => {
    const run = await t.deny(await t.run(), { reason: "Outside the return window" });
    t.expect(run).toMatchObject({ status: "succeeded", calls: [{ error: { code: "denied" } }] });
    t.expect(t.shown()[0]).toContain("Outside the return window");
    await t.expect(t.approve(run)).rejects.toMatchObject(refused(409, "wrong_state"));
    t.expect(t.executed).toEqual([]);
  });

  scenario("an approval that comes too late runs nothing", { approval, approvalTimeoutMs: 300 }, async (t) => {
    const run = await t.ended(await t.start());
    t.expect(run).toMatchObject({ status: "succeeded", calls: [{ error: { code: "approval_expired" } }] });
    await t.expect(t.approve(run)).rejects.toMatchObject(refused(409, "wrong_state"));
    t.expect(t.executed).toEqual([]);
  });

  scenario(
    "several wait at once, each decision binds one, and they run in the model's order",
    { approval },
    async (t) => {
      const run = await t.run([{ cents: 1 }, { cents: 2 }, { cents: 3 }]);
      t.expect(statuses(run)).toEqual(Array(3).fill("awaiting_approval"));
      await t.approve(run, { arguments: { cents: 30 } }, 2);
      t.expect(statuses(await t.deny(run, {}, 1))).toEqual(["awaiting_approval", "failed", "pending"]);
      t.expect(t.executed).toEqual([]);
      t.expect(statuses(await t.approve(run))).toEqual(["succeeded", "failed", "succeeded"]);
      t.expect(t.executed).toEqual([{ cents: 1 }, { cents: 30 }]);
    },
  );

  for (const [fault, predicate] of [
    ["throws", crash],
    ["forgets to return", () => {}],
  ]) {
    scenario(`a predicate that ${fault} does not let the call through`, { approval: predicate }, async (t) => {
      t.expect(statuses(await t.run())).toEqual(["awaiting_approval"]);
      t.expect(t.executed).toEqual([]);
    });
  }

  scenario("a call that awaits approval cannot be resolved instead", { approval }, async (t) => {
    await t
      .expect(t.resolve(await t.run(), { outcome: "succeeded" }))
      .rejects.toMatchObject(refused(409, "wrong_state"));
  });

  const inCents = z.object({ amount: z.number().transform((dollars) => dollars * 100), note: z.string() });
  for (const edit of [{}, { note: "edited" }]) {
    const title = `a transform applies once when the arguments shown are posted back with ${JSON.stringify(edit)}`;
    scenario(title, { approval, parameters: inCents }, async (t) => {
      const run = await t.run([{ amount: 5, note: "asked" }]);
      await t.approve(run, { arguments: { ...run.calls[0].arguments, ...edit } });
      t.expect(t.executed).toEqual([{ amount: 500, note: "asked", ...edit }]);
      t.expect(t.shown()[0].includes("A person changed")).toBe("note" in edit);
    });
  }
});
