// The reports that tests/e2e/test_report.py writes.
import assert from "node:assert/strict";
import { clickFlame, press, reportTest } from "./report_support.js";
import { suite, textOf, texts } from "./support.js";

const HOSTILE = process.env.EXPLORER_HOSTILE;

suite("the report", () => {
  reportTest("has the totals, the findings and the largest lines", "plain", async (page) => {
    assert.deepEqual(await texts(page, ".tile strong"), ["4.0 KiB", "3.0 KiB·s", "1,001", "0 B"]);
    assert.match(await textOf(page, ".findings"), /Held.*parse.*Temporary.*grow|Temporary.*grow.*Held.*parse/);
    assert.deepEqual(await texts(page, ".largest .name"), ["parse", "grow"]);
    await press(page, "Allocations");
    assert.deepEqual(await texts(page, ".largest .name"), ["grow", "parse"]);
    assert.match(await textOf(page, ".about"), /made without --source-root/);
    assert.equal(await page.locator(".changes, .listing").count(), 0);
  });

  reportTest("zooms and searches its flame graph", "plain", async (page) => {
    for (const text of ["GROW", "void grow<std::pair<int, parse> >(parse const&)"]) {
      await page.getByRole("searchbox").fill(text);
      assert.equal(await textOf(page, ".found"), "1 frame found, 25% of the graph");
    }
    await clickFlame(page, 0.9, 2);
    assert.deepEqual(await texts(page, ".breadcrumbs button"), ["all", "main", "grow"]);
    assert.match(await textOf(page, ".selection"), /1\.0 KiB \(25% of all\)/);
    await press(page, "Allocations");
    assert.match(await textOf(page, ".selection"), /^growAllocations1,000/);
    await page.locator(".flame-view").press("Escape");
    assert.deepEqual(await texts(page, ".breadcrumbs button"), ["all", "main"]);
    await press(page, "all");
    assert.ok(await page.locator(".breadcrumbs").isHidden());
  });

  reportTest("keeps the focus when the button that had it goes", "many", async (page) => {
    await page.locator(".flame-view").press("ArrowDown");
    await page.keyboard.press("Enter");
    for (const [name, section] of Object.entries({ all: ".flame", "Show 40 more": ".largest" })) {
      await page.getByRole("button", { name, exact: true }).press("Enter");
      assert.equal(await page.locator(`${section}:focus-within`).count(), 1, name);
    }
  });

  reportTest("compares with a scaled base, and shows source", "compared", async (page) => {
    assert.match(await textOf(page, ".tile"), /4\.0 KiB\+1\.0 KiB \(\+33\.3%\)/);
    assert.deepEqual(await texts(page, ".changes tbody .name"), ["parse", "grow"]);
    assert.deepEqual(await texts(page, ".changes tbody span:is(.grew, .shrank)"), ["+2.0 KiB", "−1.0 KiB"]);
    await page.locator(".largest .name").first().selectText();
    await page.locator(".largest").getByRole("button", { name: "Source" }).first().press("Enter");
    assert.equal(await textOf(page, ".largest .marked code"), "code 21");
    assert.equal(await page.locator(".largest .line").count(), 7);
    await press(page, "Against the base");
    await clickFlame(page, 0.5, 1);
    assert.match(await textOf(page, ".selection"), /Change\+1\.0 KiB/);
  });

  for (const viewport of [
    { width: 1366, height: 900 },
    { width: 375, height: 700 },
  ]) {
    const check = async (page) => {
      await page.locator(".largest .opener").first().click();
      await clickFlame(page, 0.5, 1);
      for (const part of [".findings .name", ".largest .name", ".changes .name", ".breadcrumbs", ".opened code"])
        assert.ok((await textOf(page, part)).includes(HOSTILE), part);
      assert.equal(await page.locator("img, script").count(), 4);
    };
    reportTest(`keeps names as text at ${viewport.width} pixels`, "hostile", check, { viewport, colorScheme: "dark" });
  }

  reportTest("tells functions of one name apart, and quotes the flag that hides a wrapper", "wrapped", async (page) => {
    assert.deepEqual(await texts(page, ".largest .name"), ["try_malloc", "Take<int>", "Take<char>"]);
    assert.match(await textOf(page, ".findings code"), /^--hide '[^']*try_malloc[^']*'$/);
  });

  reportTest(
    "names two files of one name by their paths",
    "one-name",
    async (page) => {
      const folder = process.env.EXPLORER_DIRECTORY;
      assert.equal(await textOf(page, "h1"), `${folder}/new.memprofdata against ${folder}/before/new.memprofdata`);
    },
    { viewport: { width: 390, height: 700 } },
  );

  reportTest("says what it left out", "many", async (page) => {
    assert.match(await textOf(page, ".largest"), /Left out: 6,950 smaller lines, with 99% of bytes/);
    assert.match(await textOf(page, ".flame"), /Left out: all but the 6,000 largest frames/);
    assert.match(await textOf(page, ".banner"), /--binary/);
    await press(page, "Show 40 more");
    assert.equal(await page.locator(".largest tbody tr:visible").count(), 50);
  });

  for (const file of ["yaml-empty-v4", "yaml-schema-none-v4"]) {
    reportTest(`explains ${file}`, file, async (page) => assert.match(await textOf(page, "main"), /nothing to draw/));
  }

  for (const file of ["yaml-extremes-v4", "yaml-empty-stack-v4", "yaml-schema-no-density-v3"]) {
    reportTest(`draws ${file} against a base that has other fields`, file, async (page) => {
      await press(page, "Against the base");
      for (const button of await page.locator(".measure button").all()) await button.click();
      assert.match(await textOf(page, ".changes"), /Not compared/);
    });
  }
});
