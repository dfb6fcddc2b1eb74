import { askChat } from "./chat/ask-chat.ts";
import type { AskModel } from "./model.ts";
import { modelAsker } from "./model-asker.ts";
import { askResponses } from "./responses/ask-responses.ts";

/** Speaks every protocol. */
export const askModel: AskModel = modelAsker({ chat: askChat, responses: askResponses });
