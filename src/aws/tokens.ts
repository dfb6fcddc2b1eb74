import { randomUUID } from "node:crypto";

/** 64 random bits: a UUID's two ends. Node draws those in bulk, which makes them far cheaper than `randomBytes`. */
export function newToken(): string {
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-8);
}
