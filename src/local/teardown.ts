type Step = () => unknown;

/** Steps run once, the latest first, and all of them even if one fails. */
export type OnClose = (step: Step) => void;

/** Whatever `start` has opened is closed again if it fails, and by the result's `close` if not. */
export async function withTeardown<Started>(
  start: (onClose: OnClose) => Promise<Started>,
): Promise<Started & { close(): Promise<void> }> {
  const steps: Step[] = [];
  let closing: Promise<void> | undefined;

  async function runSteps(): Promise<void> {
    try {
      await steps.pop()?.();
    } finally {
      if (steps.length > 0) await runSteps();
    }
  }

  try {
    return { ...(await start((step) => steps.push(step))), close: () => (closing ??= runSteps()) };
  } catch (error) {
    await runSteps();
    throw error;
  }
}
