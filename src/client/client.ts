import type { Json, JsonObject } from "../core/json.ts";
import { type ClientOptions, createTransport } from "./transport.ts";
import type { AgentSummary, ApiKey, AuditEntry, Run, RunPage, RunStatus } from "./views.ts";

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

export interface RunOptions extends RequestOptions {
  /** Acts for this user: anyone else's run is then `not_found`. */
  user?: string;
}

export interface ActionOptions extends RunOptions {
  /** The person on whose word the caller acts, for the audit trail. */
  actor?: string;
  /** Resolve only when the run has ended or waits for a person. */
  wait?: boolean;
}

export interface ApproveOptions extends ActionOptions {
  /** Replaces all of the model's arguments. They are checked again, and the model is told. */
  arguments?: JsonObject;
}

export interface DenyOptions extends ActionOptions {
  /** The model is told it. */
  reason?: string;
}

/** What a person found out about a call. `attempt` is the call's `attempts` when they looked. */
export type Resolution =
  | { outcome: "succeeded"; result?: Json; attempt?: number }
  | { outcome: "failed"; message: string; attempt?: number }
  | { outcome: "retry"; attempt: number };

export type NewApiKey = Pick<ApiKey, "name" | "tenant" | "scopes">;

export interface WaitOptions extends RunOptions {
  /** Go on waiting while the run waits for a person. */
  until?: "ended";
}

export interface RunFilter {
  status?: RunStatus;
  agent?: string;
  user?: string;
  /** Runs a page, up to 100. Default 20. */
  limit?: number;
  /** From the page before. */
  cursor?: string | null;
}

export interface Client {
  runs: {
    create(body: NewRun, options?: CreateOptions): Promise<Run>;
    get(id: string, options?: RunOptions): Promise<Run>;
    /** Resolves when the run has ended or waits for a person, however long that takes. A failed run resolves too. */
    wait(id: string, options?: WaitOptions): Promise<Run>;
    list(filter?: RunFilter, options?: RequestOptions): Promise<RunPage>;
    /** No new call starts. The run ends once no write is under way or unknown. */
    cancel(id: string, options?: ActionOptions): Promise<Run>;
    audit(id: string, options?: RunOptions): Promise<AuditEntry[]>;
  };
  /** A decision is not sent twice. After a `ConnectionError` or a 5xx, read the run to learn whether it landed. */
  calls: {
    approve(runId: string, callId: string, options?: ApproveOptions): Promise<Run>;
    deny(runId: string, callId: string, options?: DenyOptions): Promise<Run>;
    resolve(runId: string, callId: string, resolution: Resolution, options?: ActionOptions): Promise<Run>;
  };
  /** `create` and `revoke` are not sent twice either. */
  keys: {
    /** `key` is shown this once. */
    create(body: NewApiKey, options?: RequestOptions): Promise<ApiKey & { key: string }>;
    list(options?: RequestOptions): Promise<ApiKey[]>;
    revoke(id: string, options?: RequestOptions): Promise<ApiKey>;
  };
  agents: {
    /** Each with the tools that this key may use. */
    list(options?: RequestOptions): Promise<AgentSummary[]>;
  };
}

const LONGEST_WAIT_SECONDS = 25;

export function isUnderWay(run: Run): boolean {
  return run.status === "queued" || run.status === "running";
}

export function createClient(options: ClientOptions): Client {
  const send = createTransport(options);
  const pathOf = (id: string): string => `/v1/runs/${encodeURIComponent(id)}`;

  async function wait(id: string, { until, user, signal }: WaitOptions = {}): Promise<Run> {
    const query = { wait: LONGEST_WAIT_SECONDS, until, user };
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

  function get(id: string, { user, signal }: RunOptions = {}): Promise<Run> {
    return send({ method: "GET", path: pathOf(id), query: { user }, signal });
  }

  function list({ cursor, ...filter }: RunFilter = {}, { signal }: RequestOptions = {}): Promise<RunPage> {
    return send({ method: "GET", path: "/v1/runs", query: { ...filter, cursor: cursor ?? undefined }, signal });
  }

  async function audit(id: string, { user, signal }: RunOptions = {}): Promise<AuditEntry[]> {
    const path = `${pathOf(id)}/audit`;
    return (await send<{ entries: AuditEntry[] }>({ method: "GET", path, query: { user }, signal })).entries;
  }

  /** The wait is a read of its own, so that a connection which drops meanwhile leaves no decision in doubt. */
  async function act(id: string, action: string, options: ActionOptions & Partial<Resolution> = {}): Promise<Run> {
    // The rest goes to the server, which refuses a misspelt "arguments" where dropping it would approve the unedited call.
    const { user, signal, wait: shouldWait, ...body } = options;
    const path = `${pathOf(id)}/${action}`;
    const repeatable = action === "cancel";
    const run = await send<Run>({ method: "POST", path, query: { user }, body, repeatable, signal });
    return shouldWait && isUnderWay(run) ? wait(id, { user, signal }) : run;
  }

  const onCall = (callId: string, verb: string): string => `calls/${encodeURIComponent(callId)}/${verb}`;

  return {
    runs: { create, get, wait, list, audit, cancel: (id, options) => act(id, "cancel", options) },
    calls: {
      approve: (runId, callId, options) => act(runId, onCall(callId, "approve"), options),
      deny: (runId, callId, options) => act(runId, onCall(callId, "deny"), options),
      resolve: (runId, callId, resolution, options) =>
        act(runId, onCall(callId, "resolve"), { ...resolution, ...options }),
    },
    keys: {
      create: (body, { signal } = {}) => send({ method: "POST", path: "/v1/keys", body, signal }),
      list: async ({ signal } = {}) =>
        (await send<{ keys: ApiKey[] }>({ method: "GET", path: "/v1/keys", signal })).keys,
      revoke: (id, { signal } = {}) => send({ method: "DELETE", path: `/v1/keys/${encodeURIComponent(id)}`, signal }),
    },
    agents: {
      list: async ({ signal } = {}) =>
        (await send<{ agents: AgentSummary[] }>({ method: "GET", path: "/v1/agents", signal })).agents,
    },
  };
}
