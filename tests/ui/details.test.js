// The views of a function, a file and contexts, and the ways out of the page, on the example.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import {
  api,
  assertBytes,
  copied,
  DAEMON,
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

const names = (page, list) => page.getByRole("group", { name: list }).locator(".name").allTextContents();
const sourceLine = ({ file, line }) => readFileSync(`../../${file}`, "utf8").split("\n")[line - 1];

suite("the details", () => {
  pageTest("a line of the table opens its function, with the contexts through that line", async (page) => {
    await open(page);
    await page.locator(".top .name", { hasText: "AddField" }).first().click();
    await settled(page);
    assert.equal(await textOf(page, ".subject h3"), "search::Index::AddField");
    assert.deepEqual(await names(page, "Callers"), ["search::Index::Add"]);
    assert.deepEqual(await names(page, "Callees"), ["search::Tokenize"]);
    const { function: guid, line_offset: offset } = await stateOf(page);
    const line = (await api(`function/${guid}`)).lines.find((row) => row.line_offset === Number(offset));
    assert.equal(await textOf(page, ".line.marked code"), sourceLine({ ...line, file: "docs/example/index.cpp" }));
    assertBytes(await textOf(page, ".line.marked .figures span"), line.total.total_size);
    assert.deepEqual(await texts(page, ".banner"), []);
    assert.equal(await page.locator(".context").count(), line.total.contexts);
    assert.equal(await textOf(page, ".stack .marked .source"), `docs/example/index.cpp:${line.line}`);

    await page.locator(".chip").click();
    await settled(page);
    assert.ok((await page.locator(".context").count()) > line.total.contexts);
    assert.equal(await page.locator(".line.marked").count(), 0);
  });

  pageTest("a context has its whole stack and says why it is cold or not", async (page) => {
    await open(page, "view=contexts");
    const [largest] = (await api("contexts?limit=1")).contexts;
    assertBytes(await textOf(page, ".context-size strong"), largest.info.total_size);
    assert.deepEqual(
      await page.locator(".stack .source").evaluateAll((links) => links.map((link) => link.title)),
      largest.call_stack.map((frame) => `${frame.file}:${frame.line}`),
    );
    assert.equal(
      await page.locator(".folded .frame").count(),
      largest.call_stack.filter((frame) => frame.hidden).length,
    );
    assert.equal(await page.locator(".why .missed").count(), largest.why.blocked_by.length);

    const [, cold] = (await api("contexts?type=cold&limit=2")).contexts;
    await page.locator("[name=context]").fill(BigInt(cold.id).toString());
    await page.keyboard.press("Enter");
    await settled(page);
    assert.deepEqual(await texts(page, ".context > summary .badge"), ["cold"]);
    assert.ok(await page.getByText("Why it is cold").isVisible());
  });

  pageTest("a function is found by a part of its name, and leads to its file", async (page) => {
    await open(page);
    await page.keyboard.press("g");
    // In one step, or the options could be those for its first letters.
    await page.keyboard.insertText("reserve");
    await page.locator("[role=option]").first().waitFor();
    await page.keyboard.press("Enter");
    await settled(page);
    assert.equal(await textOf(page, ".subject h3"), "search::Buffer::Reserve");
    await page.locator(".subject .source").click();
    await settled(page);
    const { lines } = await api("source?file=index.cpp");
    assert.deepEqual(await texts(page, ".measured code"), lines.map(sourceLine));
    assert.deepEqual(await texts(page, ".banner"), []);
    await page.locator(".tile.alloc_count").click();
    await settled(page);
    assert.equal(numberIn(await textOf(page, ".measured .figures span")), lines[0].total.alloc_count);
  });

  pageTest("every panel's curl command gets the answer that it shows", async (page) => {
    const keys = [];
    for (const view of ["", "view=function&function=main", "view=file&file=index.cpp"]) {
      await open(page, `${view}&ignore=it's $(not) \`there\``);
      for (const button of await page.getByRole("button", { name: "Copy as curl" }).all()) {
        const answer = JSON.parse(execSync(`${await copied(button)} --silent --noproxy '*'`));
        keys.push(
          ["records", "root", "rows", "cells", "findings", "callers", "functions", "contexts"].find(
            (key) => key in answer,
          ),
        );
      }
    }
    assert.equal(
      keys.join(" "),
      "records rows findings root rows cells records callers contexts records functions contexts",
    );
  });

  pageTest("without a clipboard the command is shown", async (page) => {
    await page.addInitScript(() => delete Navigator.prototype.clipboard);
    await open(page);
    await press(page, "Copy as curl", ".flame");
    assert.equal(
      await page.locator("dialog textarea").inputValue(),
      `curl --fail-with-body '${DAEMON}/flame?profile=example&metric=total_size'`,
    );
  });

  pageTest("exports follow the filters", async (page) => {
    await open(page, "type=cold");
    await page.getByText("Export", { exact: true }).click();
    for (const href of await page.locator(".export a").evaluateAll((links) => links.map((link) => link.href))) {
      assert.equal((await fetch(href, { method: "HEAD" })).status, 200, href);
    }
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Folded stacks").click()]);
    assert.equal(download.suggestedFilename(), "example.folded");
    const sizes = readFileSync(await download.path(), "utf8")
      .match(/\d+$/gm)
      .map(Number);
    assert.equal(
      sizes.reduce((sum, size) => sum + size),
      (await api("summary?type=cold")).totals.total_size,
    );
  });

  pageTest("the page works under a proxy's prefix", async (page) => {
    const strays = [];
    await page.route("**", async (route) => {
      const url = route.request().url();
      if (!url.startsWith(`${DAEMON}/heap/`)) strays.push(url);
      await route.fulfill({ response: await route.fetch({ url: url.replace("/heap/", "/") }) });
    });
    await page.goto(`${DAEMON}/heap/`);
    await settled(page);
    await page.locator(".top .name").first().click();
    await settled(page);
    assert.ok((await copied(page.locator(".function .curl"))).includes("/heap/function/0x"));
    assert.ok(page.url().startsWith(`${DAEMON}/heap/?`));
    assert.deepEqual(strays, []);
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });
});
