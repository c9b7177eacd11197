// A daemon that needs a token.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { copied, DAEMON, pageTest, settled, suite } from "./support.js";

const TOKEN = process.env.EXPLORER_TOKEN;

suite("the token", () => {
  pageTest(
    "is asked for once, opens everything, and stays out of addresses",
    async (page) => {
      const addresses = [];
      page.on("request", (request) => addresses.push(request.url()));
      const enter = async (token) => {
        await page.getByRole("dialog").locator("input").fill(token);
        await page.keyboard.press("Enter");
      };
      await page.goto(DAEMON);
      await enter("wrong");
      await page.getByText("did not accept").waitFor();
      await enter(TOKEN);
      await settled(page);
      await page.reload();
      await settled(page);
      await page.locator(".top table").waitFor();

      const command = await copied(page.locator(".top .curl"));
      const answer = execSync(`${command} --silent --noproxy '*'`, { env: { ...process.env, TOKEN } });
      assert.equal(JSON.parse(answer).profile, "example");

      await page.getByText("Export", { exact: true }).click();
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("YAML").click()]);
      assert.match(readFileSync(await download.path(), "utf8"), /HeapProfileRecords/);
      assert.deepEqual(
        [...addresses, page.url(), command].filter((text) => text.includes(TOKEN)),
        [],
      );
    },
    { allow: /status of 401/ },
  );
});
