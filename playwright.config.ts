import { defineConfig } from "@playwright/test";
import { CHROMIUM_OFFLINE_FLAGS, disableWebToolbar, findChromium } from "./e2e/support/browser/programs.ts";

const specs = (...names: string[]) => names.map((name) => `e2e/browser/${name}.spec.ts`);

/** These time verdicts closely, or fill the cores themselves. */
const alone = specs(
  "scenarios/scenarios",
  "verdicts/verdicts",
  "dashboard/questions",
  // These two share one install of Excalidraw.
  "incidents/editor",
  "commands/excalidraw",
);

/** These need a core each, since they crash a page that must look responsive, or replace servers that nobody may miss. */
const paired = specs(
  "sdk/sdk",
  "verdicts/crash-reports",
  "verdicts/out-of-memory",
  "commands/outcomes",
  "deploys/no-writer",
  "deploys/rolling",
  "keeper/healing",
);

/** What Playwright turns off on Linux, in a flag that ours replaces. */
const playwrightDisables = [
  "AimEnabled",
  "AvoidCorsURLLoaderRestartOnRedirect",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
  "SuppressFullscreenFromUnfocusedView",
  "ThirdPartyStoragePartitioning",
];

export default defineConfig({
  testDir: "e2e",
  projects: [
    { name: "alone", testMatch: alone, outputDir: "test-results/alone" },
    { name: "paired", testMatch: paired, outputDir: "test-results/paired" },
    { name: "shared", testMatch: "**/*.spec.ts", testIgnore: [...alone, ...paired], outputDir: "test-results/shared" },
  ],
  // `npm test` runs `paired` with two, and `shared`, whose specs mostly wait, with three.
  workers: 1,
  retries: 0,
  forbidOnly: Boolean(process.env.CI),
  timeout: 90_000,
  expect: { timeout: 10_000 },
  reporter: "list",
  use: {
    launchOptions: {
      executablePath: findChromium(),
      args: [...CHROMIUM_OFFLINE_FLAGS, disableWebToolbar(...playwrightDisables)],
    },
    screenshot: "only-on-failure",
  },
});
