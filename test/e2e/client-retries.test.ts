import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "vitest";
import { createClient } from "../../src/client/index.ts";

const REQUESTS = [
  ["cancel", 2, ({ runs }) => runs.cancel("run")],
  ["audit", 2, ({ runs }) => runs.audit("run")],
  ["approve", 1, ({ calls }) => calls.approve("run", "call")],
  ["deny", 1, ({ calls }) => calls.deny("run", "call")],
  ["resolve", 1, ({ calls }) => calls.resolve("run", "call", { outcome: "succeeded" })],
  ["a new key", 1, ({ keys }) => keys.create({ name: "key", tenant: "shop", scopes: ["runs"] })],
  ["a revocation", 1, ({ keys }) => keys.revoke("key")],
];

test.concurrent.for(REQUESTS)(
  "%s is sent %i time(s) if it may have landed, and again if throttled",
  async ([, times, send], t) => {
    let [status, seen] = [0, 0];
    const server = createServer((request, response) => {
      seen++;
      if (status) response.writeHead(status).end();
      else request.socket.destroy();
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    t.onTestFinished(() => server.close().closeAllConnections());
    const client = createClient({ url: `http://127.0.0.1:${server.address().port}`, apiKey: "key", maxAttempts: 2 });

    for (const [answer, expected] of [
      [0, times],
      [502, times],
      [429, 2],
    ]) {
      [status, seen] = [answer, 0];
      await t.expect(send(client)).rejects.toThrow();
      t.expect(seen).toBe(expected);
    }
  },
);
