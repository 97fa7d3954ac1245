import { launchChromium } from "./chromium.ts";
import { launchFirefox } from "./firefox.ts";

export type { Browser, BrowserWindow, Page } from "./browser.ts";

export const launchers = { chromium: launchChromium, firefox: launchFirefox };
export type BrowserName = keyof typeof launchers;
