// The system's Chromium, driven by Playwright, kept off the network.

import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { eventually } from "./wait.ts";

const executablePath = findProgram("chromium") ?? findProgram("chromium-browser");
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** For `describeWith`. */
export const needsChromium: string | undefined = executablePath ? undefined : "chromium is not installed";

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath, args: FLAGS });
}

export interface Tab {
  readonly page: Page;
  /** Uncaught exceptions and console errors. Chromium logs failed requests and policy violations as errors. */
  readonly errors: string[];
}

/** A tab with its own cookies and storage, closed when the running test ends. */
export async function openTab(browser: Browser, options: BrowserContextOptions = {}): Promise<Tab> {
  const context = await browser.newContext(options);
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const errors: string[] = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => {
    const awaited = /\/api\/v1\/(power|incidents)/.test(message.location().url) && message.text().includes("404");
    if (message.type() === "error" && !awaited) errors.push(message.text());
  });
  return { page, errors };
}

export const region = (page: Page, name: string): Locator => page.getByRole("region", { name, exact: true });
export const health = (page: Page): Locator => region(page, "Health").locator(".badge");

export function shows(locator: Locator, text: string | RegExp): Promise<void> {
  return eventually(async () => expect(await locator.innerText({ timeout: 5000 })).toMatch(text));
}

/** Presses the button that opens a dialog, gives the reason if there is one, and confirms. */
export async function confirm(page: Page, button: string, reason?: string): Promise<void> {
  await page.getByRole("button", { name: `${button}…` }).click();
  if (reason !== undefined) await page.getByLabel("Reason").fill(reason);
  await page.getByRole("dialog").locator("[type=submit]").click();
}
