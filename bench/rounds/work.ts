/** A run's input. It tells the model stub what to ask for, so that every engine gets the same work. */
export interface Work {
  /** Model replies with calls. One more gives the answer. */
  rounds: number;
  calls?: number;
  tool?: "read" | "write";
  /** Of each read's result. */
  bytes?: number;
}

export interface Engine {
  /** Resolves when the run has ended or waits. */
  run(input: string): Promise<void>;
  /** The process that runs the tools. */
  kill(): Promise<unknown>;
  restart(): Promise<void>;
  /** Of all runs so far. */
  storedBytes?(): Promise<number>;
  callsInDoubt?(): Promise<number>;
  /** Of the embedded DynamoDB and SQS servers so far. */
  emulatorCpuMs?(): Promise<number>;
}

export interface Setting {
  folder: string;
  modelUrl: string;
  onEnd(close: () => unknown): void;
}

export function replyTo(
  { rounds, calls = 1, tool = "read", bytes = 20 }: Work,
  round: number,
): { name: string; arguments: string }[] {
  return round > rounds ? [] : Array(calls).fill({ name: tool, arguments: JSON.stringify({ bytes }) });
}
