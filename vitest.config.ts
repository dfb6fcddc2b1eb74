import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^doggedly$/, replacement: source("./src/index.ts") },
      { find: /^doggedly\/cdk$/, replacement: source("./infra/index.ts") },
      { find: /^doggedly\/client$/, replacement: source("./src/client/index.ts") },
      { find: /^doggedly\/testing$/, replacement: source("./src/testing/index.ts") },
    ],
  },
  test: {
    include: ["test/**/*.test.ts"],
    // Most of a test's time goes on waiting for timers and child processes.
    maxWorkers: 3,
    // Generous, because no test measures speed: these only end a hang.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000 } },
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      OPENAI_API_KEY: "",
      ANTHROPIC_API_KEY: "",
      GEMINI_API_KEY: "",
    },
  },
});
