import { defineConfig } from "vitest/config";
import project from "../../vitest.config.ts";

export default defineConfig({
  ...project,
  test: { ...project.test, include: ["test/chaos/*.chaos.ts"], maxWorkers: 1, testTimeout: 600_000 },
});
