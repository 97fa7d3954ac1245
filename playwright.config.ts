import { defineConfig } from "@playwright/test";
import { CHROMIUM_OFFLINE_FLAGS, findChromium } from "./e2e/support/browser/programs.ts";

export default defineConfig({
  testDir: "e2e",
  testMatch: "**/*.spec.ts",
  // Verdicts have deadlines, which browsers competing for the same cores would miss.
  workers: 1,
  retries: 0,
  forbidOnly: Boolean(process.env.CI),
  timeout: 90_000,
  expect: { timeout: 10_000 },
  reporter: "list",
  use: {
    launchOptions: { executablePath: findChromium(), args: CHROMIUM_OFFLINE_FLAGS },
    screenshot: "only-on-failure",
  },
});
