// A million contexts. The page stays quick because what it receives and builds is bounded, so that is what is checked.
import assert from "node:assert/strict";
import { flamePoint, open, pageTest, press, settled, stateOf, suite, textOf } from "./support.js";

const MAX_ANSWER_BYTES = 1 << 20;
const MAX_ELEMENTS = 12_000;

suite("a large profile", () => {
  pageTest("every view is bounded, and a zoom brings what was left out", async (page) => {
    const sizes = [];
    page.on("response", (response) =>
      sizes.push(
        response.body().then(
          (body) => [response.url(), body.length],
          () => ["", 0],
        ),
      ),
    );
    const assertSmall = async () => {
      await settled(page);
      assert.ok((await page.locator("*").count()) < MAX_ELEMENTS, page.url());
      assert.equal(await page.locator(".error").count(), 0);
    };
    const nodesOf = (node) => node.children.reduce((sum, child) => sum + nodesOf(child), 1);

    const [whole] = await Promise.all([page.waitForResponse(/flame\?/), open(page)]);
    assert.equal(await textOf(page, ".tile.total_size small"), "in 1,000,000 contexts");
    await assertSmall();
    const position = await flamePoint(page, 0.001, 2);
    const [zoomed] = await Promise.all([
      page.waitForResponse(/flame\?.*zoom/),
      page.locator("canvas").click({ position }),
    ]);
    assert.ok(nodesOf((await zoomed.json()).root) > nodesOf((await whole.json()).root.children[0].children[0]));
    await press(page, "Inverted");
    assert.equal((await stateOf(page)).zoom, undefined);
    await page.locator(".top .name").first().click();
    await assertSmall();
    await page.keyboard.press("2");
    await assertSmall();
    assert.deepEqual(
      (await Promise.all(sizes)).filter(([, size]) => size > MAX_ANSWER_BYTES),
      [],
    );
  });

  pageTest("the page answers the user while the daemon is still working", async (page) => {
    await open(page);
    await page.route(/flame\?/, () => {});
    await page.locator("canvas").click({ position: await flamePoint(page, 0.001, 1) });
    assert.equal(await page.locator(".breadcrumbs a").count(), 2);
    await page.locator("[name=search]").fill("0x");
    await page.waitForURL(/search=0x/);
    assert.equal(await page.locator(".flame[aria-busy]").count(), 1);
  });
});
