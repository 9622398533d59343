// The system's Chromium, driven by Playwright, kept off the network.

import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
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

/** One for all tests of the suite that calls it. */
export function sharedBrowser(): () => Browser {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
  return () => browser;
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
    if (message.type() === "error") errors.push(message.text());
  });
  return { page, errors };
}

export const region = (page: Page, name: string): Locator => page.getByRole("region", { name, exact: true });
export const health = (page: Page): Locator => region(page, "Health").locator(".badge");

export function shows(locator: Locator, text: string | RegExp): Promise<void> {
  return eventually(async () => expect(await locator.innerText({ timeout: 5000 })).toMatch(text));
}

export function gone(locator: Locator): Promise<void> {
  return eventually(async () => expect(await locator.count()).toBe(0));
}

/** Presses the button that opens a dialog, and gives the dialog. */
export async function openDialog(page: Page, button: string): Promise<Locator> {
  await page.getByRole("button", { name: `${button}…` }).click();
  return page.getByRole("dialog");
}

/** Presses the button that opens a dialog, gives the reason if there is one, and confirms. */
export async function confirm(page: Page, button: string, reason?: string): Promise<void> {
  const dialog = await openDialog(page, button);
  if (reason !== undefined) await dialog.getByLabel("Reason").fill(reason);
  await dialog.locator("[type=submit]").click();
}
