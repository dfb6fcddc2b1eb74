import { defineConfig } from "vitest/config";
import project from "../../vitest.config.ts";

export default defineConfig({
  ...project,
  test: { ...project.test, include: ["test/console/*.browser.ts"], maxWorkers: 1 },
});
