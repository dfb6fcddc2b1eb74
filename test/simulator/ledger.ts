// What really happened, as seen from outside the runtime. The checks read this and nothing else.

export interface Arguments {
  order: number;
  amount: number;
  currency?: string;
}

/** The tools' own rules, which no deploy changes. */
export const RULES = {
  refusedAmount: 13,
  scopeOf: (tool: string): string | undefined => (tool === "wire" ? "payments" : undefined),
  needsApproval: (tool: string, { amount }: Arguments): boolean =>
    tool === "wire" || (tool === "refund" && amount > 50),
  beganAsRead: (tool: string): boolean => tool === "lookup" || tool === "peek",
};

/** One thing that a client wants run, however many requests that takes. */
export interface Job {
  input: string;
  tenant: string;
  scopes: string[];
  user: string;
  threadId: string | undefined;
  rounds: number;
  requests: number;
  accepted: { runId: string; status: number }[];
}

export interface ModelReply {
  text: string;
  complete: boolean;
  calls: { name: string; valid: Arguments | undefined }[];
}

export interface Prompt {
  job: Job;
  tools: string[];
  /** The runs in the history, this one last. */
  runs: { input: string; turns: { text: string; calls: number; results: { text: string; isError: boolean }[] }[] }[];
}

export interface Execution {
  runId: string;
  callId: string;
  idempotencyKey: string;
  tool: string;
  effect: string;
  args: Arguments;
  startedAt: number;
  /** When its side effect takes place, if it ever does. */
  landsAt: number | undefined;
  /** When its tool, `reconcile` or a person first said that it did not happen. */
  ruledOutAt: number | undefined;
  worker: { isOver: boolean };
}

export interface CallView {
  id: string;
  round: number;
  tool: string;
  arguments: Arguments;
  status: string;
  attempts: number;
  result: string | null;
  error: { code: string } | null;
  repeat?: true;
}

export interface RunView {
  id: string;
  input: string;
  status: string;
  output: string | null;
  error: { code: string } | null;
  turns: { round: number; text: string }[];
  calls: CallView[];
  createdAt: string;
  endedAt: string | null;
}

export interface AuditEntry {
  at: string;
  type: string;
  callId?: string;
  arguments?: Arguments;
}

export interface FinishedRun {
  job: Job;
  view: RunView;
  audit: AuditEntry[];
}

export function emptyLedger() {
  return {
    jobs: new Map<string, Job>(),
    /** By text. */
    replies: new Map<string, ModelReply>(),
    prompts: [] as Prompt[],
    executions: [] as Execution[],
    /** Every result that a tool, `reconcile` or a person gave, and the call that it was for. */
    answers: new Map<string, string>(),
    businessKeys: [] as { callId: string; order: number; key: string }[],
    approvals: [] as { callId: string; sentAt: number; args: Arguments }[],
    denials: [] as { callId: string; acknowledgedAt: number }[],
    cancels: [] as { runId: string; acknowledgedAt: number }[],
    events: [] as { id: string; type: string; runId: string; callId?: string; status?: string }[],
    views: [] as RunView[],
    /** Every run in the table, read once all is quiet. */
    runs: [] as FinishedRun[],
    messages: 0,
    sweeps: 0,
    faults: 0,
    lastedMs: 0,
  };
}

export type Ledger = ReturnType<typeof emptyLedger>;

export function hasEnded({ status }: RunView): boolean {
  return status === "succeeded" || status === "failed" || status === "cancelled";
}

export function isSettled({ status }: CallView): boolean {
  return status === "succeeded" || status === "failed";
}

export class Violation extends Error {
  readonly rule: string;

  constructor(rule: string, detail: string) {
    super(detail);
    this.rule = rule;
  }
}
