// Drives Chromium against the daemon at EXPLORER_URL. tests/support/browser.py runs these tests.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const DAEMON = process.env.EXPLORER_URL;
/** What Chromium logs for an answer with an error status. */
export const FAILED_REQUEST = /^Failed to load resource/;
/** A folder to take the page's files from, which saves building the daemon after each edit. */
const SOURCES = process.env.EXPLORER_SOURCES;
const TIMEOUT_MILLISECONDS = Number(process.env.EXPLORER_TIMEOUT_MILLISECONDS ?? 60_000);
const POLL_MILLISECONDS = 50;
const FLAME_ROW_HEIGHT = 22;

let browser;

export function suite(name, define) {
  describe(name, () => {
    before(async () => {
      const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
      browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    });
    after(() => browser.close());
    define();
  });
}

/** A test with a page of its own. Anything on its console fails it, but for the failed requests that it allows. */
export function pageTest(name, body, { allow, ...options } = {}) {
  it(name, async () => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ viewport: { width: 1366, height: 1100 }, permissions, ...options });
    context.setDefaultTimeout(TIMEOUT_MILLISECONDS);
    if (SOURCES) {
      const pathOf = (url) => `${SOURCES}/${new URL(url).pathname.split("/ui/")[1] ?? "index.html"}`;
      await context.route(/\/(ui\/[^?]+|(\?.*)?)$/, (route) => route.fulfill({ path: pathOf(route.request().url()) }));
    }
    const page = await context.newPage();
    const errors = [];
    page.on("console", (message) => allow?.test(message.text()) || errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.stack));
    try {
      await body(page);
    } finally {
      await context.close();
    }
    assert.deepEqual(errors, []);
  });
}

/** Polls until the check neither throws nor returns false. */
export async function until(check) {
  for (const deadline = Date.now() + TIMEOUT_MILLISECONDS; ; await sleep(POLL_MILLISECONDS)) {
    try {
      return assert.notEqual(await check(), false, String(check));
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function settled(page) {
  // After a press the page asks from a timer, and timers run in order.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  await page.waitForFunction(() => document.querySelector(".panel, .error") && !document.querySelector("[aria-busy]"));
  // The charts are drawn anew in the frame in which they learn their size.
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
}

export async function open(page, query = "") {
  await page.goto(`${DAEMON}/?${query}`);
  await settled(page);
}

export async function press(page, name, panel = "body") {
  await page.locator(panel).getByRole("button", { name, exact: true }).click();
  await settled(page);
}

export async function search(page, text) {
  await page.locator("[name=search]").fill(text);
  await page.waitForURL((url) => url.searchParams.get("search") === text);
  await settled(page);
}

/** A field of the filters, which are opened for it. */
export async function filter(page, name) {
  const field = page.locator(`[name=${name}]`);
  if (!(await field.isVisible())) await page.getByRole("button", { name: "Filters" }).click();
  return field;
}

/** Drags with the left button between two points of the window. */
export async function drag(page, from, to) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 2 });
  await page.mouse.up();
  await settled(page);
}

/** What a click on the button puts into the clipboard, which is written in the background. */
export async function copied(button) {
  const page = button.page();
  await page.evaluate(() => navigator.clipboard.writeText("nothing yet"));
  await button.click();
  const read = () => page.evaluate(() => navigator.clipboard.readText());
  await until(async () => (await read()) !== "nothing yet");
  return read();
}

export async function centreOf(locator) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

export async function api(target) {
  return (await fetch(`${DAEMON}/${target}`)).json();
}

/** The page itself is asked, as `page.url()` hears of a change later. */
export const stateOf = (page) => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.search)));
export const texts = (page, selector) => page.locator(selector).allTextContents();
export const textOf = (page, selector) => page.locator(selector).first().textContent();
export const focused = (page) => page.evaluate(() => document.activeElement.textContent);
export const numberIn = (text) => Number(text.replaceAll(",", "").replace("−", "-"));

/** Whether a text such as "8.4 MiB" is that many bytes, to its last digit. */
export function assertBytes(text, expected) {
  const [, digits, unit] = text.match(/^([+−]?[\d.]+) (\w+)/);
  const scale = 1024 ** ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].indexOf(unit);
  assert.ok(Math.abs(numberIn(digits) * scale - expected) <= 0.05 * scale, `${text} is not ${expected} bytes`);
}

/** The point at a part of the flame graph's width, in the middle of a level. */
export async function flamePoint(page, part, level) {
  const { width } = await page.locator("canvas").boundingBox();
  return { x: width * part, y: (level + 0.5) * FLAME_ROW_HEIGHT };
}

/** The red, green, blue and alpha near the top of that box, where no letters are. */
export async function flameColour(page, part, level) {
  const { x, y } = await flamePoint(page, part, level);
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  const read = (canvas, [left, top]) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    return [...copy.getImageData(left, top, 1, 1).data];
  };
  return page.locator("canvas").evaluate(read, [x, y - 8]);
}

export async function assertNoSideways(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0, page.url());
}
