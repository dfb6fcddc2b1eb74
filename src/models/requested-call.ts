import type { Json } from "../core/json.ts";
import type { ModelReply, RequestedCall } from "./model.ts";

/** Some servers send an object where the protocol has JSON text. */
export function argumentText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** In a reply that was cut off, blank arguments may be ones that never arrived. */
export function requestedCall(
  { id, name, arguments: text }: Required<RequestedCall>,
  ending: ModelReply["ending"],
): RequestedCall {
  const hasNone = ending === "complete" && ["", "null"].includes(text.trim());
  return { ...(id !== "" && { id }), name, arguments: hasNone ? "{}" : text };
}
