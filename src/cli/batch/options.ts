import type { ReadOptions } from "./rows.ts";

export interface BatchOptions extends ReadOptions {
  agent: string;
  out: string;
  name?: string;
  concurrency?: number;
  maxTokens?: number | "none";
  limit?: number;
  retryFailed?: boolean;
  encoding: string;
  app?: string;
  data: string;
  json?: boolean;
}
