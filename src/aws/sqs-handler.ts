import type { MessageHandler, Services } from "../engine/services.ts";

/** The parts of Lambda's event and context that a handler reads. */
export interface SqsEvent {
  Records: readonly { messageId: string; body: string }[];
}

export interface LambdaContext {
  getRemainingTimeInMillis(): number;
}

export interface SqsResponse {
  batchItemFailures: { itemIdentifier: string }[];
}

/** Lambda on Node 24 refuses a handler with a third parameter. */
export type SqsHandler = (event: SqsEvent, context: LambdaContext) => Promise<SqsResponse>;

/** Needs `ReportBatchItemFailures` on the event source mapping: without it, Lambda deletes failed messages too. */
export function sqsHandler(handler: MessageHandler, { clock, log }: Pick<Services, "clock" | "log">): SqsHandler {
  return async (event, context) => {
    const endsAt = clock.now() + context.getRemainingTimeInMillis();
    const failures = await Promise.all(
      event.Records.map(async ({ messageId, body }) => {
        try {
          await handler({ body, endsAt });
          return [];
        } catch (error) {
          log.error("A message failed, and goes back to its queue.", { messageId, error });
          return [{ itemIdentifier: messageId }];
        }
      }),
    );
    return { batchItemFailures: failures.flat() };
  };
}
