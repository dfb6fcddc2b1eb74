export const TOOL_NAME_PATTERN: RegExp = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
export const AGENT_NAME_PATTERN: RegExp = /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$/;
export const TENANT_PATTERN: RegExp = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;
export const SCOPE_PATTERN: RegExp = /^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,63}$/;
/** What a caller may hold: a scope, or `*` for all of them. */
export const GRANTED_SCOPE_PATTERN: RegExp = /^(?:\*|[A-Za-z0-9][A-Za-z0-9_.:/-]{0,63})$/;
/** Short, because it becomes part of the names of a queue, a function and a role. */
export const WORKER_NAME_PATTERN: RegExp = /^[A-Za-z][A-Za-z0-9_-]{0,31}$/;
/** Valid both as an environment variable and in Secrets Manager. */
export const SECRET_NAME_PATTERN: RegExp = /^[A-Za-z_][A-Za-z0-9_]{0,127}$/;

export const DEFAULT_TENANT = "default";
export const DEFAULT_WORKER = "default";
