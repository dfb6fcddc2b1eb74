import { randomBytes } from "node:crypto";

export function newToken(): string {
  return randomBytes(8).toString("hex");
}
