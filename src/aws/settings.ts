import type { QueueName } from "../queue/queues.ts";

const DAY_MS = 24 * 60 * 60_000;
export const DEFAULT_RETENTION_MS = 30 * DAY_MS;

type SettingName =
  "DOGGEDLY_TABLE" | "DOGGEDLY_QUEUES" | "DOGGEDLY_WORKER" | "DOGGEDLY_SECRET_PREFIX" | "DOGGEDLY_ADMIN_SECRET";

export function setting(name: SettingName): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

export function retentionMs(): number {
  const text = process.env.DOGGEDLY_RETENTION_DAYS;
  if (!text) return DEFAULT_RETENTION_MS;
  const days = Number(text);
  if (!Number.isFinite(days) || days <= 0) {
    throw new Error(`DOGGEDLY_RETENTION_DAYS must be a number above 0, not ${JSON.stringify(text)}.`);
  }
  return Math.round(days * DAY_MS);
}

export function queueUrls(): (queue: QueueName) => string {
  const text = setting("DOGGEDLY_QUEUES");
  let urls: Map<string, unknown>;
  try {
    urls = new Map(Object.entries(JSON.parse(text)));
  } catch (cause) {
    throw new Error("DOGGEDLY_QUEUES must be a JSON object from queue names to URLs.", { cause });
  }
  return (queue) => {
    const url = urls.get(queue);
    if (typeof url !== "string") throw new Error(`DOGGEDLY_QUEUES has no URL for the ${queue} queue.`);
    return url;
  };
}
