// The timeline in both pages, on the example and on the plain recording that tests/e2e/test_explorer.py makes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { reportTest } from "./report_support.js";
import { assertBytes, assertNoSideways, open, pageTest, settled, stateOf, suite, textOf, texts } from "./support.js";

const MAIN = readFileSync("../../docs/example/main.cpp", "utf8").split("\n");
const PEAK_LINE = MAIN.findIndex((line) => line.includes("archive(16 << 20")) + 1;
const LEAK_LINE = MAIN.findIndex((line) => line.includes("new char[kReplySize]")) + 1;
const REPLY_SIZE = 32 << 10;
const PHONE = { viewport: { width: 390, height: 800 } };

const entry = (page, name) => page.locator(".timeline-legend li", { hasText: name });
const figure = (page, name) => entry(page, name).locator(".figure").textContent();

/** The backup is the top band at the peak. */
async function clickUnderPeak(page) {
  await page.locator(".timeline-view").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator(".timeline .peak circle").boundingBox();
  const band = await page.locator(".timeline .band-0.band").boundingBox();
  await page.mouse.move(x + width / 2, y + 20);
  assert.match(await textOf(page, ".tooltip"), /UploadBackup16\.0 MiB/);
  assert.ok(band.y < y + 20);
  await page.mouse.down();
  await page.mouse.up();
}

async function assertFigures(page) {
  const peak = await textOf(page, ".tile.peak_size strong");
  assert.match(await textOf(page, ".timeline .peak"), new RegExp(`^Peak ${peak} at`));
  assert.equal(await figure(page, "Live at the peak"), peak);
  assert.equal(await figure(page, "UploadBackup"), "16.0 MiB");
  assertBytes(await figure(page, "HandleHealthCheck"), 121 * REPLY_SIZE);
  assert.equal(await page.locator("path.resident").count(), 1);

  await page.locator(".timeline-view").press("End");
  assert.equal(await figure(page, "UploadBackup"), "0 B");
  // 200 replies are 6.25 MiB, which printf rounds down.
  assert.equal(await figure(page, "HandleHealthCheck"), "6.2 MiB");
  await page.keyboard.press("Escape");
  assert.equal(await figure(page, "UploadBackup"), "16.0 MiB");
}

suite("the timeline", () => {
  for (const [size, options] of Object.entries({ "a desktop": {}, "a phone": PHONE })) {
    const inExplorer = async (page) => {
      await open(page, "profile=example");
      await assertFigures(page);
      await assertNoSideways(page);
      await clickUnderPeak(page);
      await settled(page);
      assert.equal(await textOf(page, ".line.marked .number"), String(PEAK_LINE));
      assert.equal((await stateOf(page)).metric, "peak_size");
    };
    pageTest(`leads from the peak to its line, on ${size}`, inExplorer, options);

    const inReport = async (page) => {
      await assertFigures(page);
      await clickUnderPeak(page);
      assert.equal(await textOf(page, ".largest .marked .number"), String(PEAK_LINE));
      assert.equal(await textOf(page, ".measure [aria-pressed=true]"), "At the peak");
    };
    reportTest(`does so in the report, on ${size}`, "example", inReport, options);
  }

  pageTest("leads to the leak by keyboard", async (page) => {
    await open(page, "profile=example");
    await entry(page, "HandleHealthCheck").locator(".name").press("Enter");
    await settled(page);
    assert.equal(await textOf(page, ".line.marked .number"), String(LEAK_LINE));
    assert.equal((await stateOf(page)).metric, "live_size");
  });

  reportTest("leads to the leak by keyboard in the report", "example", async (page) => {
    await entry(page, "HandleHealthCheck").getByRole("button").press("Enter");
    assert.match(await textOf(page, ".largest tr:focus"), /HandleHealthCheck/);
    assert.equal(await textOf(page, ".largest .marked .number"), String(LEAK_LINE));
    assert.doesNotMatch(await textOf(page, "main"), /estimate/);
  });

  pageTest("follows the filters", async (page) => {
    await open(page, "profile=example&focus=HandleHealthCheck");
    assert.deepEqual(await texts(page, ".timeline .name"), ["search::HandleHealthCheck"]);
  });

  pageTest("a plain recording hides what it lacks, and tells of memory outside the heap", async (page) => {
    await open(page, "profile=plain");
    assert.equal(await page.locator(".plot:visible, .tile.cold_size").count(), 0);
    assert.ok(!(await texts(page, ".tabs a")).includes("Hints"));
    assert.equal(await page.getByText("memprofd flags record").count(), 1);
    assert.match(await textOf(page, ".timeline .note"), /mmap/);
    assert.match(await textOf(page, ".timeline-legend .resident"), /above the chart/);
  });

  reportTest("so does its report", "plain", async (page) => {
    assert.doesNotMatch(await textOf(page, ".about"), /Cold/);
    assert.equal(await page.getByText("memprofd flags record").count(), 1);
    assert.match(await textOf(page, ".timeline .note"), /mmap/);
  });

  pageTest("two snapshots are compared by what is live, and not by churn", async (page) => {
    await open(page, "profile=plain-0002&base=plain-0001");
    assert.ok(await page.locator(".timeline").isHidden());
    assert.equal(await textOf(page, ".top .name"), "Keep");
    assert.equal(await textOf(page, ".top span.grew >> text=/^\\+1\\.0 MiB$/"), "+1.0 MiB");
    assert.equal(await textOf(page, ".top [aria-sort]"), "Δ not freed");
  });
});
