import type { AuditEntry, Call } from "doggedly/client";

const VERBS: Partial<Record<AuditEntry["type"], string>> = {
  "call.approved": "Approved",
  "call.denied": "Denied",
  "call.resolved": "Resolved",
};

export function needsPerson({ status }: Call): boolean {
  return status === "awaiting_approval" || status === "unknown";
}

export function decisionsOn(call: Call, trail: AuditEntry[]): AuditEntry[] {
  return trail.filter(({ type, callId }) => callId === call.id && type in VERBS);
}

export function decisionInWords({ type, outcome, actor, keyId }: AuditEntry): string {
  return `${VERBS[type]}${outcome ? ` as “${outcome}”` : ""} by ${actor ?? `the key ${keyId}`}`;
}
