import type { Services } from "../engine/services.ts";

type Backends = Pick<Services, "table" | "queues">;

/** Decides when a request is made, and whether at all. */
type Gate = <Result>(request: () => Promise<Result>) => Promise<Result>;

/** The same table and queues, with every request going through `gate`. */
export function gated({ table, queues }: Backends, gate: Gate): Backends {
  return {
    table: {
      get: (key) => gate(() => table.get(key)),
      put: (item, expectedRev) => gate(() => table.put(item, expectedRev)),
      query: (range) => gate(() => table.query(range)),
      queryIndex: (index, range) => gate(() => table.queryIndex(index, range)),
    },
    queues: { send: (messages) => gate(() => queues.send(messages)) },
  };
}
