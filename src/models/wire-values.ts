import { isJsonObject, type Json, type JsonObject } from "../core/json.ts";

// Gateways leave out, null and retype any field, so a reply is read through these and never cast.

/** `undefined` if the text is not JSON. */
export function jsonOf(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function objectOf(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function objectsOf(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? value.filter(isJsonObject) : [];
}

export function textOf(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

export function countOf(value: Json | undefined): number {
  return typeof value === "number" && value > 0 ? value : 0;
}

/** In a request, `null` leaves a field out. */
export function withoutNulls(body: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null));
}
