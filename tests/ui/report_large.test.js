// The report that tests/system/test_report_at_scale.py writes.
import assert from "node:assert/strict";
import { clickFlame, press, reportTest } from "./report_support.js";
import { suite, textOf, texts } from "./support.js";

suite("the report of a million contexts", () => {
  reportTest("zooms, and says what it left out", "large", async (page) => {
    assert.match(await textOf(page, ".about"), /1,000,000 call stacks/);
    await press(page, "Against the base");
    await clickFlame(page, 0.01, 1);
    assert.equal((await texts(page, ".breadcrumbs button")).length, 2);
    for (const part of [".flame", ".changes", ".largest"]) assert.match(await textOf(page, part), /Left out: /);
  });
});
