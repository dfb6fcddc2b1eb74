import type { Agent, Protocol } from "../app/types.ts";
import { anthropicForms } from "../models/anthropic/forms.ts";
import type { CallForms } from "../models/call-forms.ts";
import { chatForms } from "../models/chat/forms.ts";
import { geminiForms } from "../models/gemini/forms.ts";
import type { RequestedCall, ShownResult } from "../models/model.ts";
import { responsesForms } from "../models/responses/forms.ts";
import { isSettled } from "./call.ts";
import type { Json } from "./json.ts";
import type { Turn } from "./records.ts";
import { showError } from "./result.ts";
import type { Round } from "./round.ts";
import { CALLER, shownResult } from "./transcript.ts";
import { planCalls } from "./turn.ts";

// A run for a caller with a loop of their own has one round, whose turn came in the request and not from a model.

export const CALL_FORMS: Record<Protocol, CallForms> = {
  chat: chatForms,
  responses: responsesForms,
  anthropic: anthropicForms,
  gemini: geminiForms,
};

/** Only a run that has expired ends with a call unsettled. */
const NOT_KNOWN: ShownResult = {
  text: showError({ code: "expired", message: "Whether this call had its effect is not known. Do not repeat it." }),
  isError: true,
};

export function callersTurn(calls: RequestedCall[], agent: Agent, scopes: readonly string[], now: number): Turn {
  return {
    round: 1,
    at: now,
    reply: { text: "", calls, origin: CALLER },
    totalTokens: 0,
    deadlineAt: now + agent.limits.timeoutMs,
    plans: planCalls(calls, agent, { scopes }, now),
  };
}

export function isCallersTurn(turn: Turn | undefined): boolean {
  return turn?.reply?.origin === CALLER;
}

/** What the caller appends to their history. */
export function answerToCaller(protocol: Protocol, { turn, calls }: Round): Json[] {
  const results = calls.map((call) => (isSettled(call) ? shownResult(call) : NOT_KNOWN));
  return CALL_FORMS[protocol].answer(turn.reply?.calls ?? [], results);
}
