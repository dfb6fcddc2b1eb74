export { ApiError, ConnectionError } from "./api-error.ts";
export { type Client, createClient, type NewRun } from "./client.ts";
export type { ClientOptions } from "./transport.ts";
export type { Call, CallStatus, Failure, Problem, Run, RunPage, RunStatus, Turn } from "./views.ts";
