import { randomBytes } from "node:crypto";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

// For each stack that a test starts with this environment.
process.env.FOLDWORK_PRICES_URL = "off";

export default defineConfig(({ mode }) => ({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: "unit",
          include: ["{cli,containers,core,sdk,web,worker,durable-objects}/**/*.test.ts", "test/simulation/*.test.ts"],
          testTimeout: 30_000,
        },
      },
      {
        plugins: [
          cloudflareTest({
            main: "./test/workerd/objects.ts",
            wrangler: { configPath: "./wrangler.toml" },
            miniflare: { bindings: { MASTER_KEY: randomBytes(32).toString("base64"), PRICES_URL: "off" } },
          }),
        ],
        test: {
          name: "workerd",
          include: ["test/workerd/**/*.test.ts"],
          setupFiles: ["test/workerd/limits-guard.ts"],
          testTimeout: 60_000,
        },
      },
      {
        test: { name: "programs", include: ["test/programs/**/*.test.ts"], testTimeout: 120_000, hookTimeout: 120_000 },
      },
      {
        test: {
          name: "e2e",
          include: [mode === "on-demand" ? "test/on-demand/*.test.ts" : "test/e2e/**/*.test.ts"],
          globalSetup: ["test/support/harness-programs.ts", "test/support/shared-stack.ts"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect: { poll: { timeout: 60_000 } },
        },
      },
    ],
  },
}));
