import type { Model } from "../app/types.ts";

/** Names who a reply came from, so that its ids and signatures are sent to nobody else. */
export function originOf(model: Model, vendorHost: string): string {
  const host = model.baseUrl === undefined ? vendorHost : new URL(model.baseUrl).host;
  return host === vendorHost ? model.protocol : `${model.protocol}@${host}`;
}
