import type { JsonObject } from "../core/json.ts";
import { type ClientOptions, createTransport } from "./transport.ts";
import type { Run, RunPage, RunStatus } from "./views.ts";

export interface NewRun {
  agent: string;
  input: string;
  /** Any string. The model sees the thread's earlier runs. */
  threadId?: string;
  /** Reaches tools as `ctx.user`. */
  user?: string;
  /** Reaches tools as `ctx.context`. */
  context?: JsonObject;
}

export interface RequestOptions {
  /** Stops the request or the wait. The run goes on. */
  signal?: AbortSignal;
}

export interface CreateOptions extends RequestOptions {
  /** The same key gives the same run. Without one, a key is made up that covers this call's own retries. */
  idempotencyKey?: string;
  /** Resolve only when the run has ended or waits for a person. */
  wait?: boolean;
}

export interface WaitOptions extends RequestOptions {
  /** Go on waiting while the run waits for a person. */
  until?: "ended";
}

export interface RunFilter {
  status?: RunStatus;
  agent?: string;
  /** From the page before. */
  cursor?: string | null;
}

export interface Client {
  runs: {
    create(body: NewRun, options?: CreateOptions): Promise<Run>;
    get(id: string, options?: RequestOptions): Promise<Run>;
    /** Resolves when the run has ended or waits for a person, however long that takes. A failed run resolves too. */
    wait(id: string, options?: WaitOptions): Promise<Run>;
    list(filter?: RunFilter, options?: RequestOptions): Promise<RunPage>;
  };
}

const LONGEST_WAIT_SECONDS = 25;

export function isUnderWay(run: Run): boolean {
  return run.status === "queued" || run.status === "running";
}

export function createClient(options: ClientOptions): Client {
  const send = createTransport(options);
  const pathOf = (id: string): string => `/v1/runs/${encodeURIComponent(id)}`;

  async function wait(id: string, { until, signal }: WaitOptions = {}): Promise<Run> {
    const query = { wait: LONGEST_WAIT_SECONDS, until };
    for (;;) {
      const run = await send<Run>({ method: "GET", path: pathOf(id), query, signal });
      if (!isUnderWay(run) && (run.status !== "waiting" || until !== "ended")) return run;
    }
  }

  async function create(body: NewRun, options: CreateOptions = {}): Promise<Run> {
    const { idempotencyKey = crypto.randomUUID(), signal } = options;
    const query = { wait: options.wait ? LONGEST_WAIT_SECONDS : undefined };
    const run = await send<Run>({ method: "POST", path: "/v1/runs", query, body, idempotencyKey, signal });
    return options.wait && isUnderWay(run) ? wait(run.id, { signal }) : run;
  }

  function get(id: string, { signal }: RequestOptions = {}): Promise<Run> {
    return send({ method: "GET", path: pathOf(id), signal });
  }

  function list({ status, agent, cursor }: RunFilter = {}, { signal }: RequestOptions = {}): Promise<RunPage> {
    return send({ method: "GET", path: "/v1/runs", query: { status, agent, cursor: cursor ?? undefined }, signal });
  }

  return { runs: { create, get, wait, list } };
}
