// What the page does with odd profiles, bad input and a daemon in trouble.
import assert from "node:assert/strict";
import {
  api,
  assertNoSideways,
  DAEMON,
  FAILED_REQUEST,
  flamePoint,
  open,
  pageTest,
  press,
  settled,
  suite,
  textOf,
  texts,
  until,
} from "./support.js";

const { EXPLORER_HOSTILE: HOSTILE } = process.env;

suite("odd profiles and errors", () => {
  pageTest("works without symbols", async (page) => {
    await open(page, "profile=tiny-llvm22-v4");
    assert.match(await textOf(page, ".banner"), /No symbols.*--binary/);
    const { rows } = await api("top?profile=tiny-llvm22-v4&by=line&limit=15");
    assert.deepEqual(
      await texts(page, ".top .name"),
      rows.map((row) => row.guid),
    );
    await page.locator("[name=find]").fill("main");
    await page.keyboard.press("Enter");
    await settled(page);
    assert.equal(await textOf(page, ".subject h3"), "0xdb956436e78dd5fa");
  });

  pageTest("asks no question that a profile cannot answer", async (page) => {
    await open(page);
    const { profiles } = await api("profiles");
    for (const { name } of profiles.filter((profile) => profile.name.startsWith("yaml-"))) {
      await page.locator("[name=profile]").selectOption(name);
      await page.locator("[name=profile]").blur();
      for (const key of ["1", "2", "3"]) {
        await page.keyboard.press(key);
        await settled(page);
        assert.deepEqual(await texts(page, ".error"), [], name);
        assert.doesNotMatch(await page.locator("main").innerText(), /NaN|undefined|null|Infinity/, name);
        await assertNoSideways(page);
      }
    }
  });

  pageTest("hostile names stay text everywhere", async (page) => {
    const check = async (selector) => {
      await settled(page);
      assert.ok((await textOf(page, selector)).includes(HOSTILE), selector);
      assert.equal(await page.locator("img").count(), 1);
      await assertNoSideways(page);
    };
    await open(page, `profile=${encodeURIComponent(HOSTILE)}`);
    for (const selector of [".top .name", ".top .source", ".findings .name"]) await check(selector);
    assert.ok((await textOf(page, "option:checked")).endsWith(HOSTILE.slice(-20)));
    await page.locator("canvas").hover({ position: await flamePoint(page, 0.1, 1) });
    await check(".tooltip");
    await page.locator("[name=find]").fill("onerror");
    await check("[role=option]");
    await page.locator("[role=option]").first().click();
    for (const selector of [".subject h3", ".stack"]) await check(selector);
    await page.locator(".subject .source").click();
    await check(".subject h3");
    await page.keyboard.press("3");
    await check(".hints td .name");
    await page.keyboard.press("4");
    await page.locator(".point", { hasText: HOSTILE.slice(-10) }).hover();
    await check(".tooltip");
  });

  pageTest("the trend's warnings name no parameter", async (page) => {
    const profiles = "[et]*";
    assert.match((await api(`trend?by=line&profiles=${profiles}`)).warnings.join(), /system=show/);
    await open(page, `profile=example&view=trend&profiles=${profiles}`);
    assert.deepEqual((await texts(page, ".trend .missed")).slice(-1), [
      "Profile 'tiny-llvm22-v4': no names, so the rows have no values there; add symbols, or show system frames",
    ]);
  });

  pageTest("a comparison warns of the symbols of its base", async (page) => {
    await open(page, "profile=example&base=partial");
    assert.match(await textOf(page, ".totals"), /symbols of the base do not fit/);
    await open(page, "profile=example&base=tiny-llvm22-v4");
    assert.match(await textOf(page, ".totals"), /base has no symbols/);
  });

  pageTest("names the kinds of findings that it could not look for", async (page) => {
    await open(page, "profile=yaml-schema-no-density-v3");
    assert.match(await textOf(page, ".findings"), /lacks the figures or the types for these kinds: .*cold/);
  });

  pageTest("reads `invert` as the API does", async (page) => {
    for (const [query, pressed] of Object.entries({ "invert=false": "false", "invert=0": "false", invert: "true" })) {
      await open(page, `profile=example&${query}`);
      assert.equal(await page.getByRole("button", { name: "Inverted" }).getAttribute("aria-pressed"), pressed, query);
    }
  });

  pageTest("warns of missing symbols and lists the functions", async (page) => {
    await open(page, "profile=partial");
    await page.getByRole("link", { name: "See which functions" }).click();
    await settled(page);
    assert.deepEqual(await texts(page, ".symbols .name"), ["0xdb956436e78dd5fa"]);
  });

  pageTest(
    "explains bad input, and offers a way on",
    async (page) => {
      await open(page, "profile=example&focus=(");
      assert.match(await textOf(page, "[role=alert]"), /focus/i);
      await press(page, "Reset");
      assert.deepEqual(await texts(page, ".error"), []);
      await open(page, "profile=example&focus=nothing-is-called-this");
      await page.locator(".top").getByRole("link", { name: "Reset the filters" }).click();
      await page.locator(".top table").waitFor();
      await open(page, "profile=example&zoom=0x1");
      assert.match(await textOf(page, ".flame .message"), /Nothing under this zoom/);
      await open(page, "profile=example&view=function&function=std::vector::push_back");
      await page.locator(".function .error li a").first().click();
      await page.locator(".subject h3").waitFor();
      await open(page, "profile=absent&view=nonsense");
      assert.match(await textOf(page, ".error"), /absent/);
      await page.locator("[name=profile]").selectOption("example");
      await page.locator(".top table").waitFor();
    },
    { allow: FAILED_REQUEST },
  );

  pageTest(
    "waits for a busy daemon, and tries again after a failure",
    async (page) => {
      const json = { status: 503, title: "Unavailable", detail: "the queue is full", code: "unavailable" };
      const busy = { status: 503, contentType: "application/problem+json", headers: { "Retry-After": "1" }, json };
      let refusals = 0;
      let isBusy = true;
      await page.route("**/top?*", (route) => (isBusy ? route.fulfill(busy).then(() => ++refusals) : route.continue()));
      await page.route("**/flame?*", (route) => route.abort(), { times: 1 });
      await page.goto(`${DAEMON}/?profile=example`);
      await page.getByText("the queue is full").waitFor();
      await until(async () => refusals >= 2);
      isBusy = false;
      await page.locator(".top table").waitFor();
      assert.match(await textOf(page, ".flame .error"), /cannot be reached/);
      await press(page, "Try again");
      assert.ok(await page.locator("canvas").isVisible());
    },
    { allow: FAILED_REQUEST },
  );

  pageTest("drops a request that is no longer wanted", async (page) => {
    await open(page, "profile=example");
    await page.route(/top\?.*by=function/, () => {});
    for (const leave of [() => press(page, "Files"), () => page.keyboard.press("2")]) {
      await Promise.all([page.waitForRequest(/by=function/), page.getByRole("button", { name: "Functions" }).click()]);
      const [request] = await Promise.all([page.waitForEvent("requestfailed"), leave()]);
      assert.match(request.url(), /by=function/);
    }
  });

  pageTest("without the source text, lines are a table that says how to get it", async (page) => {
    await open(page, "profile=example&view=file&file=index.cpp");
    const { lines } = await api("source?profile=example&file=index.cpp");
    assert.deepEqual(
      await texts(page, "a[data-line]"),
      lines.map(({ line }) => `Line ${line}`),
    );
    assert.match(await textOf(page, ".file .note"), /--source-root/);
  });
});
