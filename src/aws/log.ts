import { Logger } from "@aws-lambda-powertools/logger";
import type { Log } from "../app/types.ts";

/** One line of JSON an entry. An `Error` among the fields keeps its stack and its cause. */
export function jsonLog(): Log {
  const logger = new Logger({ serviceName: "doggedly" });
  return {
    info: (message, fields = {}): void => logger.info(message, fields),
    warn: (message, fields = {}): void => logger.warn(message, fields),
    error: (message, fields = {}): void => logger.error(message, fields),
  };
}
