// Opens the reports in the folder EXPLORER_DIRECTORY from disk.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { assertNoSideways, flamePoint, pageTest, textOf } from "./support.js";

/** A test that also fails if the page asks for anything but its own file. */
export function reportTest(name, file, body, options) {
  pageTest(
    name,
    async (page) => {
      const url = pathToFileURL(`${process.env.EXPLORER_DIRECTORY}/${file}.html`).href;
      const requests = [];
      page.on("request", (request) => request.url().startsWith("data:") || requests.push(request.url()));
      await page.goto(url);
      await page.locator("main").waitFor();
      await body(page);
      await assertNoSideways(page);
      assert.doesNotMatch(await textOf(page, "main"), /undefined|NaN|\bnull\b/);
      assert.deepEqual(requests, [url]);
    },
    { offline: true, ...options },
  );
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const clickFlame = async (page, part, level) =>
  page.locator("canvas").click({ position: await flamePoint(page, part, level) });
