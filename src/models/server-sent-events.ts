import { type EventSourceMessage, EventSourceParserStream } from "eventsource-parser/stream";

export async function* serverSentEvents(response: Response): AsyncGenerator<EventSourceMessage> {
  if (response.body === null) return;
  yield* response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
}
