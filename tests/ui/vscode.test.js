// Drives the VS Code at EXPLORER_URL, which has the extension. tests/system/test_vscode.py runs one scenario at a time.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { DAEMON as VSCODE, pageTest, suite, until } from "./support.js";

const { EXPLORER_SCENARIO: SCENARIO, EXPLORER_FOLDER: FOLDER } = process.env;
/** Where to save the picture for docs/editor.png. */
const SCREENSHOT = process.env.EXPLORER_SCREENSHOT;
const { labels, labelsAfter, findings } = JSON.parse(process.env.EXPLORER_EXPECTED);
/** Lines of index.cpp, from 0. The editor draws only those that are in view. */
const [RESERVE, LAST_IN_VIEW] = [8, 20];
const OPTIONS = { allow: /(?:)/, viewport: { width: 1540, height: 760 } };

async function pick(page, text) {
  await page.locator(".quick-input-widget input").pressSequentially(text);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
}

async function command(page, title, choice) {
  await page.keyboard.press("F1");
  await pick(page, title);
  if (!choice) return;
  await page.locator(".quick-input-widget input[placeholder^='The profile'], input[placeholder^='What the']").waitFor();
  await pick(page, choice);
}

async function openSource(page) {
  await page.goto(`${VSCODE}/?folder=${FOLDER}`);
  await page.getByRole("treeitem", { name: "index.cpp" }).click();
}

/** By line from 0. A hint is text that the editor has put in with a decoration. */
function hintsOf(page) {
  return page.evaluate(() => {
    const numbers = new Map(
      [...document.querySelectorAll(".margin-view-overlays > div")].map((row) => [row.style.top, row.textContent]),
    );
    const hints = [...document.querySelectorAll(".view-lines .view-line")].map((line) => [
      numbers.get(line.style.top) - 1,
      [...line.querySelectorAll("[class*=dyn-rule]")].map((part) => part.textContent).join(""),
    ]);
    return Object.fromEntries(hints.map(([line, text]) => [line, text.replace(/[\s\u200b]+/g, " ").trim()]));
  });
}

function assertHints(page, expected, shift = 0) {
  return until(async () => {
    const shown = await hintsOf(page);
    for (let line = 0; line <= LAST_IN_VIEW; ++line) assert.equal(shown[line + shift], expected[line] ?? "", `${line}`);
  });
}

const findingRows = (page) => page.getByRole("tree", { name: "Heap Findings" }).getByRole("treeitem");

async function showFindings(page) {
  await page.getByRole("button", { name: /^Explorer Section/ }).click();
  const header = page.getByRole("button", { name: /^Heap Findings/ });
  if ((await header.getAttribute("aria-expanded")) !== "true") await header.click();
  await until(async () => assert.equal(await findingRows(page).count(), findings.length));
}

async function workspace(page) {
  await openSource(page);
  await assertHints(page, labels);
  await page.locator(".codelens-decoration", { hasText: "allocated here" }).first().waitFor();
  await page.locator(".squiggly-hint").first().waitFor({ state: "attached" });

  await showFindings(page);
  for (const [index, text] of (await findingRows(page).allTextContents()).entries()) {
    const { file, line, short_name: name } = findings[index];
    assert.ok(text.endsWith(`%${basename(file)}:${line} ${name}`), text);
  }
  await page.locator(".view-line", { hasText: '"index.h"' }).click();
  if (SCREENSHOT) await page.screenshot({ path: SCREENSHOT });
  await page.locator(".view-line").getByText("Reserve", { exact: true }).first().hover();
  await page.locator(".monaco-hover", { hasText: "the compiler can hint it cold" }).waitFor();

  await page.keyboard.press("Escape");
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await assertHints(page, labels, 1);
  const moved = findings.findIndex(({ file }) => basename(file) === "index.cpp");
  await findingRows(page).nth(moved).click();
  await page.locator(".statusbar", { hasText: `Ln ${findings[moved].line + 1}, Col 1` }).waitFor();

  const opened = page.context().waitForEvent("page");
  await command(page, "memprofd: Open in Heap Explorer");
  const explorer = await opened;
  // This VS Code would forward the port, but its proxy is off.
  await explorer.waitForURL(/\/proxy\//);
  await explorer.goto(explorer.url().replace(/:\d+\/proxy\/(\d+)/, ":$1"));
  assert.equal((await fetch(new URL("/source?file=index.cpp&text=true", explorer.url()))).status, 401);
  await explorer.getByRole("dialog").locator("input").press("Control+V");
  const token = await explorer.getByRole("dialog").locator("input").inputValue();
  assert.match(token, /^[0-9a-f]{64}$/);
  const started = readFileSync(process.env.EXPLORER_STARTED, "utf8");
  assert.ok(!started.includes(token) && !explorer.url().includes(token));
  const [, tokenFile] = /^serve .* token file (\S+) in a folder of mode 700$/m.exec(started);
  assert.ok(!existsSync(dirname(tokenFile)));
  await explorer.keyboard.press("Enter");
  await explorer.getByRole("heading", { name: findings[moved].short_name }).first().waitFor();
  await explorer.close();

  await command(page, "memprofd: Choose Profile", "example-after");
  await assertHints(page, labelsAfter, 1);
  await command(page, "memprofd: Choose Profile", "Default");
  await command(page, "memprofd: Choose Metric", "Held");
  await until(async () => assert.equal((await hintsOf(page))[RESERVE + 1], "holds 1.9 GiB·s · 52% of all"));

  const elsewhere = findings.findIndex(({ file }) => file.endsWith("filter.cpp"));
  await findingRows(page).nth(elsewhere).click();
  await page.locator(".statusbar", { hasText: `Ln ${findings[elsewhere].line},` }).waitFor();
  await page.locator(".tab.active", { hasText: "filter.cpp" }).waitFor();
  await page.locator(".squiggly-hint").first().waitFor({ state: "attached" });

  const settings = `${FOLDER}/.vscode/settings.json`;
  writeFileSync(settings, JSON.stringify({ "memprofd.program": "/no/memprofd" }));
  await page.locator(".notification-toast", { hasText: "set memprofd.program" }).waitFor();
  writeFileSync(settings, JSON.stringify({ "memprofd.diagnostics": false }));
  await until(async () => assert.equal(await findingRows(page).count(), findings.length));
  await until(async () => assert.ok(Object.values(await hintsOf(page)).some(Boolean)));
  assert.equal(await page.locator(".squiggly-hint").count(), 0);
}

async function untrusted(page) {
  await openSource(page);
  await page.locator(".statusbar", { hasText: "Restricted Mode" }).waitFor();
  await assertHints(page, labels);
  await command(page, "memprofd: Choose Profile", "example-after");
  await assertHints(page, labelsAfter);
}

suite("the extension", () => {
  const scenario = { workspace, untrusted }[SCENARIO];
  pageTest(
    SCENARIO,
    async (page) => {
      page.removeAllListeners("pageerror"); // VS Code has errors of its own.
      await scenario(page);
    },
    OPTIONS,
  );
});
