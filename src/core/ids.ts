import { createHash } from "node:crypto";
import { canonicalJson } from "./json.ts";

export type RunRef = { tenant: string; runId: string };

export interface CallRef {
  runId: string;
  round: number;
  position: number;
}

/** A run's id says where it is stored. The nonce keeps a run apart from an expired one that had its number. */
export interface RunAddress {
  /** A batch's row or an intake job. Its messages take queues of their own, behind which nobody waits. */
  bulk?: boolean;
  thread: string;
  number: number;
  nonce: string;
}

const RUN_ID = /^(?:run|job)_([0-9a-f]{20})_([1-9]\d{0,7})_([0-9a-f]{8})$/;
const CALL_ID = /^call_[0-9a-f]{20}_([1-9]\d{0,4})_(0|[1-9]\d{0,4})$/;

export function digest(...parts: unknown[]): string {
  return createHash("sha256").update(canonicalJson(parts)).digest("hex");
}

export function threadOf(...identity: unknown[]): string {
  return digest(...identity).slice(0, 20);
}

export function runIdOf({ bulk, thread, number, nonce }: RunAddress): string {
  return `${bulk ? "job" : "run"}_${thread}_${number}_${nonce.slice(0, 8)}`;
}

export function isRunId(text: string): boolean {
  return RUN_ID.test(text);
}

export function isBulk(runId: string): boolean {
  return runId.startsWith("job_");
}

export function addressOf(runId: string): RunAddress {
  const [, thread, number, nonce] = RUN_ID.exec(runId) ?? [];
  if (!thread || !nonce) throw new Error("Not a run id.");
  return { thread, number: Number(number), nonce };
}

/** A call's identity is its position: models reuse their own ids, and rightly repeat arguments. */
export function callIdOf({ runId, round, position }: CallRef): string {
  return `call_${digest(runId).slice(0, 20)}_${round}_${position}`;
}

export function parseCallId(runId: string, callId: string): CallRef | undefined {
  const [, round, position] = CALL_ID.exec(callId) ?? [];
  const call = { runId, round: Number(round), position: Number(position) };
  return round !== undefined && callIdOf(call) === callId ? call : undefined;
}
