// Profiles that tests/e2e/test_explorer.py makes for one purpose each. It says what they hold.
import assert from "node:assert/strict";
import { assertNoSideways, flameColour, open, pageTest, settled, stateOf, suite, textOf, texts } from "./support.js";

const date = (day) => `2026-01-${String(day).padStart(2, "0")}`;
const night = (day) => `nightly-search-service-${date(day)}-linux-x86_64-release`;

suite("made profiles", () => {
  pageTest("a search finds what the graph had left out, and shows it", async (page) => {
    await open(page, "profile=wide&search=needle");
    assert.match(await textOf(page, ".found"), / 75% of the graph/);
    assert.ok((await page.locator(".flame-view").evaluate((view) => view.scrollTop)) > 0);
    const { height } = await page.locator("canvas").boundingBox();
    const opacities = [];
    for (let level = 0; level < height / 22; ++level) opacities.push((await flameColour(page, 0.1, level))[3]);
    assert.ok(opacities.includes(255));
  });

  pageTest("Go to function ranks all matches", async (page) => {
    await open(page, "profile=wide&view=contexts");
    await page.locator("[name=find]").fill("step");
    assert.equal(await textOf(page, "[role=option] .name"), "step");
  });

  pageTest("the functions without a name have pages, and follow the filters", async (page) => {
    await open(page, "profile=unnamed&view=symbols&offset=275");
    assert.equal(await textOf(page, ".pager span"), "276–300 of 300");
    assert.equal((await texts(page, ".symbols .name")).at(-1), "0x0000000000000001");
    await open(page, "profile=unnamed&view=symbols&focus=0x000000000000000[12]");
    assert.deepEqual(await texts(page, ".symbols .name"), ["0x0000000000000002", "0x0000000000000001"]);
  });

  pageTest("a context names the observation that missed, with enough digits", async (page) => {
    await open(page, "profile=near&view=contexts&cold_lifetime=20");
    assert.match(await textOf(page, ".why li"), /^✕The briefest observation lives 10 s on average.*at least 20 s/);
    await page.locator(".context > summary").last().click();
    assert.match(await textOf(page, ".context:last-child .why li"), /^✕Lives 19.999 s on average.*at least 20 s/);
  });

  pageTest("the class Cold says where the other cold bytes are", async (page) => {
    await open(page, "profile=near&type=cold");
    assert.match(await textOf(page, ".totals .note"), /^Another 8 B of cold bytes are in 1 mixed context/);
  });

  pageTest("a dot of the plot selects what it stands for, also with unlike observations", async (page) => {
    await open(page, "profile=near");
    const dots = page.locator(".plot-view g circle");
    const selected = [];
    for (let i = 0; i < (await dots.count()); ++i) {
      await dots.nth(i).click();
      await settled(page);
      selected.push(await textOf(page, ".tile.total_size strong"));
    }
    assert.deepEqual(selected, ["16 B", "8 B"]);
  });

  for (const width of [390, 1366]) {
    const check = async (page) => {
      await open(page, `profile=${night(7)}&base=${night(6)}&view=trend&profiles=nightly-*&order=name`);
      // A text is in full view if its box is as large as its content.
      const isWhole = (each) =>
        each.checkVisibility({ visibilityProperty: true }) && each.scrollHeight <= each.clientHeight;
      const labels = await page.locator(".point .source").all();
      assert.equal(labels.length, 30);
      for (const [i, label] of labels.entries()) {
        assert.ok((await label.textContent()).includes(date(i + 1)) && (await label.evaluate(isWhole)), date(i + 1));
      }
      await page.locator(".point").nth(11).focus();
      assert.equal(await textOf(page, ".tooltip:visible strong"), night(12));
      for (const [name, day] of Object.entries({ profile: 7, base: 6 })) {
        assert.match(await textOf(page, `[name=${name}] :checked`), new RegExp(`^.{0,15}${date(day)}.{0,5}$`));
        assert.ok((await page.locator(`[name=${name}]`).boundingBox()).width >= 180);
      }
      await assertNoSideways(page);
    };
    pageTest(`each of 30 nights is named at ${width} pixels`, check, { viewport: { width, height: 800 } });
  }

  pageTest("a symbols file that is broken is named as the cause", async (page) => {
    await page.clock.install();
    await open(page, "profile=broken");
    assert.match(
      (await texts(page, ".banner")).join("\n"),
      /^The symbols of broken could not be loaded.*not valid JSON.*$/,
    );
    assert.equal(await page.locator(".outdated").count(), 0);
  });

  pageTest("hiding wrappers keeps a pasted name hidden", async (page) => {
    await open(page, "profile=wrapped&hide=Take<char*>");
    await page.getByRole("link", { name: "Hide them" }).click();
    await settled(page);
    assert.equal(await textOf(page, "tbody .name"), "Table");
  });

  pageTest("source text that has moved is said not to fit", async (page) => {
    for (const profile of ["example", "twin"]) {
      await open(page, `profile=${profile}&view=function&function=search::Index::AddField`);
      assert.match(await textOf(page, ".text .banner"), /has changed/);
      await page.locator(".subject .source").click();
      await settled(page);
      assert.match(await textOf(page, ".text .banner"), /has changed/);
    }
  });

  pageTest("the base `previous` becomes the name that it stands for", async (page) => {
    await open(page, "profile=near&base=previous");
    assert.equal((await stateOf(page)).base, "unnamed");
  });

  pageTest("a context of a raw dump has its access histogram", async (page) => {
    // Only a recording has a real one, and tests/system holds that against LLVM.
    await page.route("**/contexts?*", async (route) => {
      const json = await (await route.fetch()).json();
      Object.assign(json.contexts[0], { histogram: [0, 200, 0, 0, 0, 0, 1, 0], histogram_truncated: false });
      await route.fulfill({ json });
    });
    await open(page, "profile=near&view=contexts");
    assert.equal(await textOf(page, ".histogram figcaption"), "48 of 64 bytes are never accessed.");
    const { width } = await page.locator(".histogram svg").boundingBox();
    await page.locator(".histogram svg").hover({ position: { x: (width * 1.5) / 8, y: 10 } });
    assert.equal(await textOf(page, ".tooltip"), "Bytes 8–15Accesses: 200");
  });
});
