export { ApiError, ConnectionError } from "./api-error.ts";
export type {
  Batch,
  BatchPage,
  BatchRow,
  BatchStatus,
  JobResult,
  RowResult,
  RowResultPage,
  RowStatus,
} from "./batch-views.ts";
export type { BatchSettings, NewBatch } from "./batches.ts";
export {
  type Client,
  createClient,
  type NewRun,
  type NewToolCalls,
  type Resolution,
} from "./client.ts";
export type { RunEvent } from "./event-views.ts";
export type { ClientOptions } from "./transport.ts";
export type {
  AgentSummary,
  ApiKey,
  AuditEntry,
  Call,
  CallStatus,
  Failure,
  Problem,
  Run,
  RunPage,
  RunStatus,
  Turn,
} from "./views.ts";
