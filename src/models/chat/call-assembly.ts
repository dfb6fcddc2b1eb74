import { isJsonObject, type JsonObject } from "../../core/json.ts";
import { argumentText } from "../requested-call.ts";
import { jsonOf, objectOf, textOf } from "../wire-values.ts";

export interface CallDraft {
  index: number | undefined;
  id: string;
  name: string;
  arguments: string;
  /** Gemini's signature. */
  extraContent?: JsonObject;
}

/** Adds the `tool_calls` of one chunk. A reply that was not streamed is a single chunk. */
export function addCallFragments(drafts: CallDraft[], fragments: JsonObject[]): void {
  const named = new Set<CallDraft>();
  for (const fragment of fragments) {
    const part = readFragment(fragment);
    let draft = continuedBy(drafts, part);
    // One chunk never names a call twice: these are two calls, though they share an id or have none.
    if (draft === undefined || (part.name !== "" && named.has(draft))) {
      draft = { index: part.index, id: "", name: "", arguments: "" };
      drafts.push(draft);
    }
    if (part.name !== "") named.add(draft);
    draft.id ||= part.id;
    draft.name ||= part.name;
    draft.arguments += part.arguments;
    if (part.extraContent) draft.extraContent = part.extraContent;
  }
}

function readFragment(fragment: JsonObject): CallDraft {
  const called = objectOf(fragment.function);
  return {
    index: typeof fragment.index === "number" ? fragment.index : undefined,
    id: textOf(fragment.id),
    name: textOf(called.name),
    arguments: argumentText(called.arguments),
    ...(isJsonObject(fragment.extra_content) && { extraContent: fragment.extra_content }),
  };
}

/** Neither index nor id can be trusted alone: servers leave out, repeat and reuse both. */
function continuedBy(drafts: CallDraft[], part: CallDraft): CallDraft | undefined {
  const candidates = part.index === undefined ? drafts : drafts.filter((draft) => draft.index === part.index);
  const sameId = part.id === "" ? undefined : candidates.findLast((draft) => draft.id === part.id);
  const draft = sameId ?? candidates.at(-1);
  if (draft === undefined) return undefined;
  if (part.id !== "" && draft.id !== "" && part.id !== draft.id) return undefined;
  if (part.name === "" || draft.name === "") return draft;
  if (part.name !== draft.name) return undefined;
  const startsAgain = sameId === undefined && part.arguments.startsWith("{") && jsonOf(draft.arguments) !== undefined;
  return startsAgain ? undefined : draft;
}
