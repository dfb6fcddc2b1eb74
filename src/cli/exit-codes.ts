export const EXIT = { succeeded: 0, failed: 1, waiting: 3, interrupted: 130 } as const;
