// Filters, searches and lists do what they seem to, by pointer, keyboard and touch. On the example.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import {
  api,
  assertBytes,
  centreOf,
  copied,
  drag,
  FAILED_REQUEST,
  filter,
  focused,
  numberIn,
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

const { EXPLORER_DIRECTORY: DIRECTORY } = process.env;

async function suggestionsFor(page, text) {
  await page.locator("[name=find]").fill(text);
  await page.locator("[role=option]").first().waitFor();
  return texts(page, "[role=option]");
}

suite("the controls", () => {
  pageTest("a name is found as the page prints it", async (page) => {
    await open(page);
    const { total } = await api("function/search::Service::Load");
    const percent = Math.round((100 * total.total_size) / (await api("summary")).totals.total_size);
    await search(page, "search::Service::Load");
    assert.match(await textOf(page, ".found"), new RegExp(` ${percent}% of the graph`));
    assert.match((await suggestionsFor(page, "search::Service::Load"))[0], /^search::Service::Load/);
  });

  pageTest("the click that ends the typing in a filter acts", async (page) => {
    await page.clock.install();
    await open(page);
    const clicks = [
      ["Index", page.getByRole("button", { name: "Functions" }), { by: "function" }],
      ["Search", page.locator(".top").getByRole("link", { name: "Allocations" }), { metric: "alloc_count" }],
      ["Add", page.getByRole("link", { name: "Contexts" }), { view: "contexts" }],
    ];
    for (const [focus, control, change] of clicks) {
      await (await filter(page, "focus")).fill(focus);
      const before = await stateOf(page);
      // The page gives up on a long press, so its time stands still.
      await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 600_000);
      await control.hover();
      await page.mouse.down();
      assert.equal((await stateOf(page)).focus, focus);
      await page.mouse.up();
      await page.clock.resume();
      await settled(page);
      assert.deepEqual(await stateOf(page), { ...before, focus, ...change });
    }
  });

  pageTest("the focus stays after Reset, paging and Tab", async (page) => {
    const hasFocus = () => page.evaluate(() => document.activeElement !== document.body);
    await open(page, "focus=main");
    await press(page, "Reset");
    assert.ok(await hasFocus());
    await page.getByRole("link", { name: "Next" }).focus();
    for (let left = (await api("top?by=line")).count - 15; left > 0; left -= 15) {
      await page.keyboard.press("Enter");
      await settled(page);
      assert.equal(await focused(page), "Next");
    }
    await (await filter(page, "hot_density")).fill("1000");
    await page.keyboard.press("Tab");
    await settled(page);
    assert.ok(await hasFocus());
  });

  pageTest(
    "a narrow window sorts by any metric",
    async (page) => {
      await open(page);
      await page.locator(".tile.alloc_count").click();
      await settled(page);
      const [first] = (await api("top?by=line&sort=alloc_count")).rows;
      assert.equal(numberIn(await textOf(page, ".top td:not(.place):visible")), first.self.alloc_count);
    },
    { viewport: { width: 400, height: 800 } },
  );

  pageTest("Up and Down step a threshold from what it shows", async (page) => {
    await open(page);
    const steps = [
      ["cold_lifetime", "ArrowUp", "201"],
      ["cold_lifetime", "ArrowDown", "200"],
      ["cold_lifetime", "ArrowDown", "199"],
      ["cold_density", "ArrowUp", "0.06"],
    ];
    for (const [name, key, value] of steps) {
      await (await filter(page, name)).press(key);
      assert.equal((await stateOf(page))[name], value);
    }
  });

  pageTest(
    "the plot's lines follow a finger",
    async (page) => {
      await open(page);
      const { x, y } = await centreOf(page.locator(".knob"));
      const session = await page.context().newCDPSession(page);
      const touch = (type, ...touchPoints) => session.send("Input.dispatchTouchEvent", { type, touchPoints });
      await touch("touchStart", { x, y });
      for (const step of [20, 40, 60, 80]) await touch("touchMove", { x: x - step, y: y - step });
      await touch("touchEnd");
      await page.waitForURL(/cold_lifetime/);
      await settled(page);
      assert.ok(Math.abs((await centreOf(page.locator(".knob"))).x - (x - 80)) < 3);
    },
    { hasTouch: true, isMobile: true, viewport: { width: 400, height: 800 } },
  );

  pageTest("the plot's lines go below 1 ms, down to zero", async (page) => {
    await open(page);
    const knob = await centreOf(page.locator(".knob"));
    const { x } = await centreOf(page.locator(".grid text", { hasText: /^1 ms$/ }));
    await drag(page, knob, { x: x - 12, y: knob.y });
    assert.match((await stateOf(page)).cold_lifetime, /^0\.000\d/);
    await drag(page, await centreOf(page.locator(".knob")), { x: x - 60, y: knob.y });
    assert.equal((await stateOf(page)).cold_lifetime, "0");
  });

  pageTest("a second focus narrows the first", async (page) => {
    await open(page, "focus=RunClient");
    await search(page, "Tokenize");
    await page.getByRole("link", { name: "Focus on it" }).click();
    await settled(page);
    const { total } = await api("function/search::Tokenize?focus=RunClient");
    assertBytes(await textOf(page, ".tile.total_size strong"), total.total_size);
    await page.locator(".chip", { hasText: "RunClient" }).click();
    assert.equal((await stateOf(page)).focus, '"Tokenize"');
  });

  pageTest("the instances of a template can be told apart", async (page) => {
    await open(page, "system=show&by=function");
    const lists = { allocate: await texts(page, ".top td.place"), push_back: await suggestionsFor(page, "push_back") };
    for (const [name, rows] of Object.entries(lists)) {
      assert.ok(rows.filter((row) => row.includes(name)).length > 1);
      assert.equal(new Set(rows).size, rows.length);
    }
  });

  pageTest("hidden frames are folded wherever they are in a stack", async (page) => {
    await open(page, "view=contexts&hide=Service::");
    const [{ call_stack: frames }] = (await api("contexts?hide=Service::&limit=1")).contexts;
    assert.equal(await page.locator(".stack .name:visible").count(), frames.filter((frame) => !frame.hidden).length);
    assert.doesNotMatch((await texts(page, ".context-path")).join(), /Service::|std::/);
  });

  pageTest("a copied export command that is refused fails, and leaves the file", async (page) => {
    await open(page);
    await page.getByText("Export", { exact: true }).click();
    const original = await copied(page.getByRole("button", { name: "Copy YAML as curl" }));
    writeFileSync(`${DIRECTORY}/example.yaml`, "earlier");
    const command = original.replace("profile=example", "profile=absent");
    assert.equal(spawnSync(`${command} --noproxy '*'`, { shell: true, cwd: DIRECTORY }).status, 22);
    assert.equal(readFileSync(`${DIRECTORY}/example.yaml`, "utf8"), "earlier");
  });

  pageTest(
    "a wrong pattern marks its field, once",
    async (page) => {
      await open(page, "ignore=(");
      assert.equal((await page.locator("main").innerText()).match(/not an RE2/g).length, 1);
      await page.locator("[name=ignore][aria-invalid]").fill("Load");
      await page.keyboard.press("Enter");
      await settled(page);
      assert.equal(await page.locator("[aria-invalid], [role=alert]:visible").count(), 0);
    },
    { allow: FAILED_REQUEST },
  );

  pageTest("a caller links to the line of its call", async (page) => {
    await open(page, "view=function&function=search::Index::AddField");
    const [, file, line] = (await textOf(page, "[aria-label=Callers] .source")).match(/(.*):(\d+)/);
    assert.match(readFileSync(`../../${file}`, "utf8").split("\n")[line - 1], /AddField\(/);
  });

  pageTest("contexts show the figure that they are sorted by", async (page) => {
    await open(page, "view=contexts&metric=live_size");
    assertBytes(
      await textOf(page, ".context-size strong"),
      (await api("contexts?sort=live_size")).contexts[0].totals.live_size,
    );
  });

  pageTest(
    "Next shows the top of the next page",
    async (page) => {
      await open(page, "view=contexts");
      await page.getByRole("link", { name: "Next" }).click();
      await settled(page);
      assert.ok((await page.locator(".context").first().boundingBox()).y >= 0);
    },
    { viewport: { width: 1366, height: 600 } },
  );

  pageTest(
    "messages send nobody to a route, and keep the case of a path",
    async (page) => {
      await open(page, "view=file&file=absent.cpp");
      assert.equal(await textOf(page, ".file .error div"), "No frame of the profile is in a file like 'absent.cpp'");
      const json = { title: "Corrupt profile", detail: "runs/a.memprofdata: it is cut short" };
      await page.route("**/top?*", (route) =>
        route.fulfill({ status: 500, contentType: "application/problem+json", json }),
      );
      await page.keyboard.press("1");
      assert.equal(await textOf(page, ".top .error div"), json.detail);
    },
    { allow: FAILED_REQUEST },
  );
});
