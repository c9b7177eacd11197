// Searches, selections and steps lead where they say, and there is a way back. On the example.
import assert from "node:assert/strict";
import {
  api,
  assertBytes,
  FAILED_REQUEST,
  filter,
  flamePoint,
  open,
  pageTest,
  press,
  search,
  settled,
  stateOf,
  suite,
  textOf,
  texts,
} from "./support.js";

const OPTIONS = { allow: FAILED_REQUEST };
const allocated = (page) => textOf(page, ".tile.total_size strong");

async function enter(page, field, text) {
  await field.fill(text);
  await field.press("Enter");
  await settled(page);
}

async function goTo(page, text) {
  const before = page.url();
  await enter(page, page.locator("[name=find]"), text);
  await page.waitForURL((url) => url.href !== before);
  await settled(page);
}

async function clickSmallestDot(page) {
  await page.locator(".plot-view g circle").last().click();
  await settled(page);
}

suite("navigation", () => {
  pageTest("a focus after a search keeps the stacks that the search showed", async (page) => {
    // These are also in the names of files, in parameters or in hidden frames.
    for (const text of ["index", "buffer"]) {
      await open(page);
      await search(page, text);
      await page.getByRole("link", { name: "Focus on it" }).click();
      await settled(page);
      assertBytes(await allocated(page), (await api(`flame?search=${text}`)).root.value);
    }
  });

  pageTest("a name can be pasted as the table prints it", async (page) => {
    const query = "system=show&by=function&scope=total";
    const printed = [];
    for (const offset of [0, 15, 30, 45]) {
      await open(page, `${query}&offset=${offset}`);
      printed.push(
        ...(await page
          .locator(".top .name")
          .evaluateAll((links) => links.map((link) => [link.text, new URL(link.href).searchParams.get("function")]))),
      );
    }
    const kinds = [/operator\[\]/, /\(.*\)/, /<.*>/].map((kind) => printed.find(([name]) => kind.test(name)));
    for (const [name, guid] of kinds) {
      await open(page, query);
      await search(page, name);
      assert.match(await textOf(page, ".found"), /of the graph. Focus on it$/, name);
      await page.getByRole("link", { name: "Focus on it" }).click();
      await settled(page);
      assertBytes(
        await allocated(page),
        (await api(`flame?system=show&search=${encodeURIComponent(name)}`)).root.value,
      );
      await goTo(page, name);
      // A short name is that of every instance of its template.
      if (/[(<]/.test(name)) assert.equal((await stateOf(page)).function, guid, name);
      else assert.equal(await textOf(page, ".subject h3"), name);
    }
  });

  pageTest("a search under a zoom leads to the matches outside", async (page) => {
    await open(page, "zoom=main,search::Service::Load");
    await search(page, "Evaluate");
    assert.deepEqual(await texts(page, ".breadcrumbs a"), ["all", "main", "search::Service::Load"]);
    await page.getByRole("link", { name: "Show the matches in the whole graph" }).click();
    await settled(page);
    assert.match(await textOf(page, ".found"), /Only stacks with a match/);
  });

  pageTest("Back undoes a search in one step, and nothing else", async (page) => {
    await open(page);
    await press(page, "Inverted");
    for (const text of ["Ind", "Index"]) await search(page, text);
    await page.goBack();
    assert.deepEqual(await stateOf(page), { profile: "example", invert: "true" });
  });

  pageTest("a double click zooms once", async (page) => {
    await open(page);
    await page.locator("canvas").dblclick({ position: await flamePoint(page, 0.1, 2) });
    await settled(page);
    assert.deepEqual(await texts(page, ".breadcrumbs a"), ["all", "main", "search::Service::Load"]);
  });

  pageTest("Go to takes a line, however it is printed", async (page) => {
    for (const text of ["index.cpp:9", "…/example/index.cpp:9", "/home/me/docs/example/index.cpp:9:14:"]) {
      await open(page, "view=contexts");
      await goTo(page, text);
      assert.equal(await textOf(page, ".line.marked .number"), "9");
      assert.equal(await textOf(page, ".subject h3"), "docs/example/index.cpp");
    }
  });

  pageTest("Enter opens the only match, even before it is suggested", async (page) => {
    await open(page);
    await goTo(page, "okeniz");
    assert.equal(await textOf(page, ".subject h3"), "search::Tokenize");
    assert.equal(await page.locator("main:focus-within").count(), 1);
  });

  pageTest("a filter takes a line", async (page) => {
    const [{ total }] = (await api("source?file=index.cpp")).lines.filter(({ line }) => line === 9);
    const whole = (await api("summary")).totals.total_size;
    for (const [name, size] of Object.entries({ focus: total.total_size, ignore: whole - total.total_size })) {
      await open(page);
      await enter(page, await filter(page, name), "index.cpp:9");
      assertBytes(await allocated(page), size);
    }
  });

  pageTest(
    "a region of the plot has its chips in view, and Escape clears it",
    async (page) => {
      await open(page);
      await clickSmallestDot(page);
      const isInView = (chip) =>
        chip.getBoundingClientRect().top >= 0 && chip.getBoundingClientRect().bottom <= innerHeight;
      assert.ok(await page.locator(".chip", { hasText: "Lifetime" }).last().evaluate(isInView));
      await page.keyboard.press("Escape");
      assert.deepEqual(await stateOf(page), { profile: "example" });
    },
    { viewport: { width: 1366, height: 600 } },
  );

  pageTest("a line that only moved between cells or classes is neither new nor gone", async (page) => {
    await open(page, "base=example-after");
    await clickSmallestDot(page);
    assert.equal(await textOf(page, ".top h2"), "Top");
    assert.ok((await stateOf(page)).max_lifetime);
    await page.locator("[name=base]").selectOption("example-after");
    await settled(page);
    assert.deepEqual(await stateOf(page), { profile: "example", base: "example-after" });
    await open(page, "base=example-after&min_size=100");
    assert.deepEqual(await stateOf(page), { profile: "example", base: "example-after" });

    await open(page, "profile=example-after&base=example&type=cold&cold_density=0.003");
    const changes = await texts(page, ".top td.bar");
    assert.ok(changes.includes("now cold") && !changes.includes("new"), changes.join());
  });

  pageTest("the trend's Last stops at 1", async (page) => {
    await open(page, "view=trend&last=2");
    for (let step = 0; step < 2; ++step)
      await page
        .locator("[name=last]")
        .press("ArrowDown")
        .then(() => settled(page));
    assert.equal((await stateOf(page)).last, "1");
  });

  pageTest("the focus stays in the page after Enter on a bar of the trend", async (page) => {
    await open(page, "view=trend&order=name");
    await page.locator(".point").last().press("Enter");
    await settled(page);
    assert.equal(await page.locator("main:focus-within").count(), 1);
  });

  pageTest(
    "an export that is refused says why",
    async (page) => {
      await open(page, "ignore=a%0Ab");
      await page.getByText("Export", { exact: true }).click();
      await page.getByText("Folded stacks").click();
      assert.match(await textOf(page, "dialog"), /example.folded was not saved.*ignore has 2 expressions/);
    },
    OPTIONS,
  );

  pageTest(
    "dots are no context id and no function",
    async (page) => {
      for (const query of ["view=contexts&context=..", "view=contexts&context=.", "view=function&function=.."]) {
        await open(page, query);
        assert.match(await textOf(page, ".error"), /'\.+' is neither a context id nor a function/);
      }
    },
    OPTIONS,
  );
});
