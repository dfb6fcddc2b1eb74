import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { callApi } from "./dev-processes.ts";

/** `size` processes, each replaced when it is killed, and a client that goes round them as a load balancer would. */
export async function startFleet(size: number, start) {
  const ready = new Map();
  const starts: Promise<void>[] = [];
  const counts = { requests: 0, resent: 0 };

  function add(): void {
    starts.push(start(`dev-${starts.length + 1}`).then((dev) => void ready.set(dev.name, dev)));
  }

  async function kill(name: string): Promise<void> {
    const dev = ready.get(name);
    ready.delete(name);
    // Only a process that a signal has ended has no exit code.
    expect((await dev.stop("SIGKILL")).code).toBeNull();
    add();
  }

  /** Sent again, to the next process, if its connection is cut. */
  async function request(method: string, path: string, body?: unknown, headers = {}) {
    for (;;) {
      const dev = [...ready.values()][counts.requests++ % ready.size];
      const reply = await callApi(dev.url, method, path, body, headers).catch((error) => {
        if (ready.has(dev.name) && error.cause?.code !== "UND_ERR_SOCKET" && error.cause?.code !== "ECONNRESET")
          throw error;
      });
      if (reply) return reply;
      counts.resent++;
      await sleep(50);
    }
  }

  while (starts.length < size) add();
  await Promise.all(starts);
  return {
    counts,
    kill,
    request,
    /** One process always stays up. */
    canSpare: (name: string): boolean => ready.has(name) && ready.size > 1,
    restarted: () => Promise.all(starts),
  };
}
