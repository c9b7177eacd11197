// The opening view, on the two example profiles.
import assert from "node:assert/strict";
import {
  api,
  assertBytes,
  assertNoSideways,
  centreOf,
  drag,
  filter,
  flameColour,
  flamePoint,
  numberIn,
  open,
  pageTest,
  press,
  settled,
  stateOf,
  suite,
  textOf,
  texts,
} from "./support.js";

const lineOf = (row) => `${row.file}:${row.line}`;
const coldTile = (page) => textOf(page, ".tile.cold_size strong");

suite("the overview", () => {
  pageTest("opens with the totals and the largest lines", async (page) => {
    await open(page);
    const { totals, rows } = await api("top?by=line&limit=15");
    assert.deepEqual(await stateOf(page), { profile: "example" });
    assertBytes(await textOf(page, ".tile.total_size strong"), totals.total_size);
    assertBytes(await coldTile(page), totals.cold_size);
    assert.equal(numberIn(await textOf(page, ".tile.alloc_count strong")), totals.alloc_count);
    assert.deepEqual(await texts(page, ".top .source"), rows.map(lineOf));
    assertBytes(await textOf(page, ".top td:nth-child(3)"), rows[0].self.total_size);
    assert.deepEqual(await texts(page, ".banner"), []);

    assertBytes(await textOf(page, ".tile.byte_seconds strong"), totals.byte_seconds);
    const { findings } = await api("findings");
    assert.deepEqual(await texts(page, ".findings .source"), findings.slice(0, 3).map(lineOf));
    await press(page, `Show all ${findings.length}`);
    assert.deepEqual(await texts(page, ".findings .source"), findings.map(lineOf));
    await page.locator(".findings .name").first().click();
    await settled(page);
    assert.equal(await textOf(page, ".line.marked .number"), String(findings[0].line));
    assert.equal((await stateOf(page)).metric, findings[0].metric);
  });

  pageTest("one metric drives the whole page", async (page) => {
    await open(page);
    const asked = [];
    page.on("request", (request) => /=byte_seconds/.test(request.url()) && asked.push(new URL(request.url()).pathname));
    await page.locator(".tile.byte_seconds").click();
    await settled(page);
    assert.deepEqual(asked.sort(), ["/distribution", "/flame", "/top"]);
    assert.equal(await textOf(page, ".top [aria-sort]"), "Held");
    await page.locator("[name=metric]").selectOption("untouched_size");
    await settled(page);
    assert.equal(await textOf(page, ".tile[aria-pressed=true] .muted"), "Untouched");
    assert.equal(await textOf(page, ".findings .badge"), "Untouched");
  });

  pageTest("a region of the plot filters the page, and keeps the other dots", async (page) => {
    await open(page);
    const { cells } = await api("distribution?by=context");
    const longLived = cells.filter((cell) => cell.lifetime.from >= 10);
    await page.locator(".plot-view").scrollIntoViewIfNeeded();
    const { x } = await centreOf(page.locator(".plot-view text", { hasText: /^10 s$/ }));
    const box = await page.locator(".plot-view").boundingBox();
    await drag(page, { x, y: box.y + 2 }, { x: box.x + box.width - 2, y: box.y + box.height - 2 });
    assert.equal(Number((await stateOf(page)).min_lifetime), Math.min(...longLived.map((cell) => cell.lifetime.from)));
    const bounds = new URLSearchParams(await stateOf(page));
    assertBytes(await textOf(page, ".tile.total_size strong"), (await api(`summary?${bounds}`)).totals.total_size);
    assert.equal(await page.locator(".plot-view g circle").count(), cells.length);
    assert.equal(await page.locator(".plot-view circle[opacity='1']").count(), longLived.length);
    await page.locator(".plot-view").click({ position: { x: 4, y: 4 } });
    assert.deepEqual(await stateOf(page), { profile: "example" });
  });

  pageTest("a verdict leads to its lines, and an empty view to what fills it", async (page) => {
    await open(page, "view=hints");
    await page.getByText("List its lines").last().click();
    await settled(page);
    const { rows } = await api(`hints?by=line&outcome=${(await stateOf(page)).outcome}`);
    assert.deepEqual(await texts(page, ".hints td .source"), rows.map(lineOf));

    await open(page, "view=hints&focus=absent");
    assert.match(await textOf(page, ".hints .message"), /The filters leave out/);
    await open(page, "view=hints&cold_lifetime=5000");
    await page.locator(".hints .message a", { hasText: "of all accesses" }).first().click();
    await page.locator(".hints .funnel").waitFor();
  });

  pageTest("the hints have their funnel and their sites, which lead to a context", async (page) => {
    await open(page, "view=hints");
    const { totals, rows } = await api("hints?by=line");
    assertBytes(await textOf(page, ".funnel .cold_size strong"), totals.cold_size);
    assertBytes(await textOf(page, ".funnel .at_most_size strong"), totals.at_most_size);
    assert.deepEqual(await texts(page, ".outcomes .badge"), ["direct", "needs cloning", "not operator new"]);
    assert.deepEqual(await texts(page, ".hints td .source"), rows.map(lineOf));
    await press(page, "Sites");
    assert.equal(await page.locator(".hints tbody tr").count(), (await api("hints?by=site")).count);
    await page.locator(".hints td .badge").first().click();
    await settled(page);
    assert.match(await textOf(page, ".context-body"), /verdictdirect/);
  });

  pageTest("a type leads to its layout and its contexts", async (page) => {
    await open(page, "by=type");
    await page.locator(".top").getByRole("link", { name: "search::Hit[]" }).click();
    await settled(page);
    assert.deepEqual(await texts(page, ".tabs a[aria-current]"), ["Type"]);
    assert.deepEqual(await texts(page, ".layout td .name"), ["document", "score"]);
    const [member, hole] = await Promise.all(
      [".member", ".hole"].map((part) => page.locator(`.cache-line ${part}`).first().boundingBox()),
    );
    assert.ok(Math.abs(hole.x - member.x - member.width) < 1 && Math.abs(hole.width - member.width) < 1);
    assert.equal(await textOf(page, ".context-body .name[title='search::Hit[]']"), "search::Hit[]");
  });

  pageTest("a point of the trend opens its comparison", async (page) => {
    await open(page, "view=trend&order=name");
    const { points, rows } = await api("trend?order=name&by=line&limit=15");
    assert.deepEqual(await texts(page, ".point .source"), ["example", "example-after"]);
    assertBytes(await textOf(page, ".point:last-child .value"), points[1].totals.total_size);
    assert.deepEqual(await texts(page, ".trend td .source"), rows.map(lineOf));
    assertBytes(await textOf(page, ".trend td:last-child"), rows[0].change);
    await page.locator(".point").last().click();
    await settled(page);
    assert.deepEqual(await stateOf(page), { profile: "example-after", base: "example", order: "name" });
    assert.equal(await textOf(page, ".top h2"), "Largest changes");
  });

  pageTest("sorts, pages and regroups the table, and Back undoes each step", async (page) => {
    await open(page);
    const first = await texts(page, ".top .source");
    await page.locator(".top").getByRole("link", { name: "Allocations" }).click();
    await settled(page);
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "Allocations");
    await page.getByRole("link", { name: "Next" }).click();
    await settled(page);
    assert.deepEqual(
      (await texts(page, ".top .source")).slice(0, 10),
      (await api("top?by=line&sort=alloc_count&offset=15&limit=10")).rows.map(lineOf),
    );
    await press(page, "Files");
    await press(page, "Total");
    assert.deepEqual(
      await texts(page, ".top .source"),
      (await api("top?by=file&scope=total&sort=alloc_count")).rows.map((row) => row.file),
    );
    for (let step = 0; step < 4; ++step) await page.goBack();
    await settled(page);
    assert.deepEqual(await texts(page, ".top .source"), first);
  });

  pageTest("colours the flame graph by what is cold", async (page) => {
    await open(page, "type=notcold");
    const [red, , blue] = await flameColour(page, 0.5, 0);
    assert.ok(red > blue + 50);
    await page.keyboard.press("c");
    await settled(page);
    const [coldRed, , coldBlue] = await flameColour(page, 0.5, 0);
    assert.ok(coldBlue > coldRed + 50);
  });

  pageTest("zooms by pointer, and a shared link shows the same breadcrumbs", async (page) => {
    await open(page);
    const [main] = (await api("flame")).root.children;
    const position = await flamePoint(page, 0.1, 2);
    await page.locator("canvas").hover({ position });
    assert.equal(await textOf(page, ".tooltip strong"), main.children[0].name);
    await Promise.all([page.waitForRequest(/flame\?.*zoom=/), page.locator("canvas").click({ position })]);
    assert.equal((await stateOf(page)).zoom, `${main.guid},${main.children[0].guid}`);
    await page.reload();
    await settled(page);
    assert.deepEqual(await texts(page, ".breadcrumbs a"), ["all", "main", "search::Service::Load"]);
    await page.locator(".breadcrumbs a").first().click();
    assert.equal((await stateOf(page)).zoom, undefined);
  });

  pageTest("works by keyboard alone", async (page) => {
    await open(page);
    const type = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key).then(() => settled(page));
    };
    const [, second] = (await api("flame?invert")).root.children;
    await type("i", "f", "ArrowDown", "ArrowRight");
    assert.equal(await textOf(page, ".selection .name"), second.name);
    await type("Enter");
    assert.equal((await stateOf(page)).zoom, second.guid);
    await type("Escape", "ArrowDown", "ArrowRight", "o");
    assert.equal(await textOf(page, ".subject h3"), second.name);
    await type("2", "?");
    assert.equal((await stateOf(page)).view, "contexts");
    assert.ok(await page.getByRole("dialog", { name: "Keys" }).isVisible());
  });

  pageTest("searches the graph, counts recursion once, and can focus on the matches", async (page) => {
    await open(page);
    await page.keyboard.press("/");
    await page.keyboard.type("evaluate");
    const { total } = await api("function/search::Filter::Evaluate");
    const percent = Math.round((100 * total.total_size) / (await api("summary")).totals.total_size);
    await page.waitForURL(/search=evaluate/);
    await settled(page);
    assert.match(await textOf(page, ".found"), new RegExp(` ${percent}% of the graph`));
    assert.ok((await flameColour(page, 0.5, 1))[3] < 100);
    await page.getByRole("link", { name: "Focus on it" }).click();
    await settled(page);
    assertBytes(await textOf(page, ".tile.total_size strong"), total.total_size);
    await press(page, "Reset");
    assert.equal((await stateOf(page)).focus, undefined);
  });

  pageTest("has thresholds that can be dragged, stepped and typed", async (page) => {
    await open(page);
    const before = await coldTile(page);
    assert.equal(
      await page.locator(".plot-view g circle").count(),
      (await api("distribution?by=context")).cells.length,
    );
    const { x, y } = await centreOf(page.locator(".knob"));
    await drag(page, { x, y }, { x: x - 80, y: y - 130 });
    const { cold_lifetime: lifetime, cold_density: density } = await stateOf(page);
    assert.ok(lifetime < 200 && density > 0.05);
    assert.notEqual(await coldTile(page), before);
    assertBytes(
      await coldTile(page),
      (await api(`summary?cold_lifetime=${lifetime}&cold_density=${density}`)).totals.cold_size,
    );
    assert.equal(await page.locator("[name=cold_lifetime]").inputValue(), lifetime);

    await page.getByRole("slider", { name: /lifetime/ }).focus();
    await page.keyboard.press("ArrowLeft");
    await settled(page);
    await page.keyboard.press("ArrowLeft");
    assert.ok((await stateOf(page)).cold_lifetime < lifetime / 3);

    await (await filter(page, "cold_lifetime")).fill("1e6");
    await page.keyboard.press("Enter");
    await settled(page);
    assert.equal(await coldTile(page), "0 B");
    assert.deepEqual(await texts(page, ".top .cold-text"), []);
  });

  pageTest("compares two profiles", async (page) => {
    await open(page);
    await page.locator("[name=base]").selectOption("example-after");
    await press(page, "Swap the profile and its base");
    const diff = await api("diff?profile=example-after&base=example&by=line&limit=15");
    assertBytes(await textOf(page, ".tile.total_size .grew"), diff.totals.delta.total_size);
    assert.deepEqual(await texts(page, ".top .source"), diff.rows.map(lineOf));
    assertBytes(await textOf(page, ".top td:nth-child(3)"), diff.rows[0].delta.total_size);
    const [red, green] = await flameColour(page, 0.1, 2);
    assert.ok(red > green + 20);

    // What only the base has opens there.
    await press(page, "Swap the profile and its base");
    await page.locator(".top tr", { hasText: "gone" }).locator(".name").first().click();
    await settled(page);
    assert.equal((await stateOf(page)).profile, "example-after");
    assert.deepEqual(await texts(page, ".error"), []);
  });

  pageTest(
    "follows the system's theme until one is chosen",
    async (page) => {
      await open(page);
      const theme = () => page.locator("html").getAttribute("data-theme");
      const dark = await flameColour(page, 0.5, 0);
      assert.equal(await theme(), "dark");
      await press(page, "Light or dark");
      assert.ok((await flameColour(page, 0.5, 0))[0] > dark[0]);
      await page.reload();
      assert.equal(await theme(), "light");
    },
    { colorScheme: "dark" },
  );

  pageTest(
    "fits a phone",
    async (page) => {
      for (const query of [
        "",
        "base=example-after",
        "view=function&function=main",
        "view=file&file=index.cpp",
        "view=hints",
        "view=trend",
      ]) {
        await open(page, query);
        await press(page, "Filters");
        await assertNoSideways(page);
      }
    },
    { viewport: { width: 360, height: 740 } },
  );
});
