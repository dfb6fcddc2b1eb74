import { once } from "node:events";
import { createServer } from "node:http";
import { describe, test } from "vitest";
import { ApiError, ConnectionError, createClient } from "../../src/client/index.ts";

const newRun = { agent: "support", input: "Hello" };
const problem = (status, code) => [status, { type: "about:blank", title: code, status, code, detail: `${code}!` }];
const run = (status) => [200, { id: "r1", status }];

/** A server that gives each answer in turn, and then repeats the last. */
async function serve({ onTestFinished }, answers, options = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    requests.push(request);
    if (answer === "hang up") request.socket.destroy();
    else if (answer !== "silence") {
      response.writeHead(answer[0]).end(typeof answer[1] === "string" ? answer[1] : JSON.stringify(answer[1]));
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/stage/`;
  return { ...createClient({ url, apiKey: "key", ...options }), requests, server };
}

describe.concurrent("the client", () => {
  test("a create that is sent again keeps its key, and the next create gets another", async (t) => {
    const { runs, requests } = await serve(t, ["hang up", [502, "<h1>Bad gateway</h1>"], run("queued")]);
    await runs.create(newRun);
    await runs.create(newRun);
    await runs.create(newRun, { idempotencyKey: "mine" });
    const [first, ...rest] = requests.map((request) => request.headers["idempotency-key"]);
    t.expect(rest).toEqual([first, first, t.expect.not.stringContaining(first), "mine"]);
  });

  test.for(["заказ-1", "a\nb", ""])("the idempotency key %j is refused by name", async (idempotencyKey, t) => {
    const { runs, requests } = await serve(t, [run("queued")]);
    await t.expect(runs.create(newRun, { idempotencyKey })).rejects.toThrow("idempotency key");
    t.expect(requests).toEqual([]);
  });

  test("a refusal is not sent again, and carries its problem", async (t) => {
    const { runs, requests } = await serve(t, [problem(409, "thread_busy")]);
    const error = await runs.create(newRun).catch((thrown) => thrown);
    t.expect(error).toBeInstanceOf(ApiError);
    t.expect(error).toMatchObject({ message: "thread_busy!", problem: { status: 409, code: "thread_busy" } });
    t.expect(requests).toHaveLength(1);
  });

  test.for([
    [problem(503, "unavailable"), ApiError],
    ["hang up", ConnectionError],
  ])("a failure that lasts is given up on (%#)", async ([answer, kind], t) => {
    const { runs, requests } = await serve(t, [answer], { maxAttempts: 2 });
    await t.expect(runs.get("r1")).rejects.toBeInstanceOf(kind);
    t.expect(requests).toHaveLength(2);
  });

  test("some other server's page is not taken for a run", async (t) => {
    const { runs } = await serve(t, [[200, "<html>"]]);
    await t.expect(runs.get("r1")).rejects.toMatchObject({ problem: { code: "unexpected_response" } });
  });

  test("a wait outlasts the server's limit, and stops for a person unless told not to", async (t) => {
    const states = ["queued", "running", "waiting", "waiting", "failed"];
    const { runs, requests } = await serve(t, states.map(run));
    t.expect((await runs.create(newRun, { wait: true })).status).toBe("waiting");
    t.expect((await runs.wait("r1", { until: "ended" })).status).toBe("failed");
    t.expect(requests.at(-1).url).toBe("/stage/v1/runs/r1?wait=25&until=ended");
  });

  test("an abort ends a wait, and is not retried", async (t) => {
    const { runs, requests, server } = await serve(t, ["silence"]);
    const controller = new AbortController();
    server.on("request", () => controller.abort(new Error("enough")));
    await t.expect(runs.wait("r1", { signal: controller.signal })).rejects.toThrow("enough");
    t.expect(requests).toHaveLength(1);
  });

  test("an id or a filter cannot change the route", async (t) => {
    const { runs, requests } = await serve(t, [run("queued")]);
    await runs.get("../keys?x");
    await runs.list({ agent: "a&b", cursor: null });
    t.expect(requests.map(({ url }) => url)).toEqual(["/stage/v1/runs/..%2Fkeys%3Fx", "/stage/v1/runs?agent=a%26b"]);
  });
});
