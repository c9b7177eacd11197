// No figure outlives its file or its daemon. These tests start the daemon themselves, to be able to restart it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { after, before } from "node:test";
import { api, DAEMON, FAILED_REQUEST, open, pageTest, settled, suite, textOf, texts, until } from "./support.js";

const { EXPLORER_DIRECTORY: DIRECTORY, MEMPROFD } = process.env;
const EXAMPLES = "../../docs/example";
const POLL_MILLISECONDS = 5000;
const OPTIONS = { allow: FAILED_REQUEST };

let daemon;
/** The contexts in each of the two examples. */
const contexts = {};

async function stop() {
  if (daemon) await Promise.all([once(daemon, "exit"), daemon.kill()]);
}

async function restart(...flags) {
  await stop();
  const words = [
    "serve",
    DIRECTORY,
    "--port",
    new URL(DAEMON).port,
    "--poll-interval",
    "20ms",
    "--source-root",
    DIRECTORY,
    ...flags,
  ];
  daemon = spawn(MEMPROFD, words, { stdio: "ignore" });
  await until(() => api("healthz"));
}

function write(name, example) {
  copyFileSync(`${EXAMPLES}/${example}.memprofdata`, `${DIRECTORY}/next`);
  renameSync(`${DIRECTORY}/next`, `${DIRECTORY}/${name}.memprofdata`);
}

/** Ends when the daemon has the new file. */
async function serve(name, example) {
  write(name, example);
  await until(async () => (await api(`summary?profile=${name}`)).totals.contexts === contexts[example]);
}

async function remove(name) {
  rmSync(`${DIRECTORY}/${name}.memprofdata`);
  await until(async () => (await api(`summary?profile=${name}`)).status === 404);
}

async function visit(page, query) {
  await page.clock.install();
  await open(page, query);
}

const tick = (page) => page.clock.fastForward(POLL_MILLISECONDS);

/** In the totals and in the list of contexts alike. */
async function assertShown(page, example) {
  await page.locator(".pager", { hasText: `of ${contexts[example]}` }).waitFor();
  await page.locator(".totals", { hasText: String(contexts[example]) }).waitFor();
}

const opacityOf = (page) => page.locator(".totals").evaluate((panel) => Number(getComputedStyle(panel).opacity));

async function assertOld(page) {
  await page.locator(".banner", { hasText: /figures.* old/ }).waitFor();
  await until(async () => (await opacityOf(page)) < 0.6);
}

suite("freshness", () => {
  before(async () => {
    for (const example of ["example", "example-after"]) write(example, example);
    await restart();
    for (const example of ["example", "example-after"])
      contexts[example] = (await api(`summary?profile=${example}`)).totals.contexts;
  });
  after(stop);

  pageTest("Back finds a profile that was overwritten while another was shown", async (page) => {
    await serve("back", "example");
    await visit(page, "profile=back&view=contexts");
    await page.keyboard.press("1");
    await page.locator("[name=profile]").selectOption("example");
    await settled(page);
    await serve("back", "example-after");
    await Promise.all([page.waitForResponse(/profiles/), tick(page)]);
    await page.goBack();
    await page.goBack();
    await assertShown(page, "example-after");
  });

  pageTest("a step of the user brings no new figure beside an old one", async (page) => {
    await serve("step", "example");
    await visit(page, "profile=step");
    // Only a time that has not passed will do.
    await page.clock.pauseAt(Date.now() + 100 * POLL_MILLISECONDS);
    await serve("step", "example-after");
    await page.keyboard.press("2");
    await assertShown(page, "example-after");
  });

  pageTest(
    "a removed profile is said to be gone, and comes back with its new figures",
    async (page) => {
      await serve("removed", "example");
      await visit(page, "profile=removed&view=contexts");
      await remove("removed");
      await tick(page);
      assert.match(await textOf(page, ".error"), /removed is gone/);
      await serve("removed", "example-after");
      await tick(page);
      await assertShown(page, "example-after");
    },
    OPTIONS,
  );

  pageTest(
    "a file is deleted and written again between two polls",
    async (page) => {
      await serve("again", "example");
      await visit(page, "profile=again&view=contexts");
      await remove("again");
      write("again", "example-after");
      await until(async () => (await api("profiles")).profiles.some(({ name }) => name === "again"));
      await tick(page);
      await assertShown(page, "example-after");
    },
    OPTIONS,
  );

  pageTest("a profile is overwritten before the first poll after its opening", async (page) => {
    write("early", "example");
    await until(async () => (await api("profiles")).profiles.some(({ name }) => name === "early"));
    await visit(page, "profile=early&view=contexts");
    await serve("early", "example-after");
    await tick(page);
    await assertShown(page, "example-after");
  });

  pageTest("the trend gains a profile that appears", async (page) => {
    await serve("night-1", "example");
    await visit(page, "profile=example&view=trend&profiles=night-*");
    await serve("night-2", "example-after");
    await tick(page);
    await page.locator(".points", { hasText: "night-2" }).waitFor();
  });

  pageTest("a comparison says when its base could not be loaded again", async (page) => {
    await serve("spoilt", "example");
    await visit(page, "profile=example-after&base=spoilt");
    writeFileSync(`${DIRECTORY}/next`, "This is no profile.");
    renameSync(`${DIRECTORY}/next`, `${DIRECTORY}/spoilt.memprofdata`);
    await until(async () => (await api("profiles")).profiles.some(({ name, error }) => name === "spoilt" && error));
    await tick(page);
    await page.locator(".banner", { hasText: /could not be loaded.*spoilt/ }).waitFor();
  });

  pageTest("figures are dimmed and called old while their file is bad", async (page) => {
    await serve("bad", "example");
    await visit(page, "profile=bad&view=contexts");
    writeFileSync(`${DIRECTORY}/bad.memprofdata`, "This is no profile.");
    await until(async () => (await api("profiles")).profiles.some(({ name, error }) => name === "bad" && error));
    await tick(page);
    await assertOld(page);
    await serve("bad", "example-after");
    await tick(page);
    await assertShown(page, "example-after");
    await until(async () => (await opacityOf(page)) === 1);
  });

  pageTest("a daemon that hangs is noticed", async (page) => {
    await visit(page, "profile=example&view=contexts");
    daemon.kill("SIGSTOP");
    try {
      await until(() => tick(page).then(() => page.getByText("does not answer").isVisible()));
      await assertOld(page);
    } finally {
      daemon.kill("SIGCONT");
    }
    await until(() => tick(page).then(async () => (await opacityOf(page)) === 1));
  });

  pageTest("a source file is edited, and then deleted", async (page) => {
    const source = `${DIRECTORY}/docs/example/index.cpp`;
    mkdirSync(dirname(source), { recursive: true });
    copyFileSync(`${EXAMPLES}/example.symbols.json`, `${DIRECTORY}/edited.symbols.json`);
    await serve("edited", "example");
    for (const view of ["file&file=index.cpp", "function&function=search::Buffer::Reserve"]) {
      copyFileSync(`${EXAMPLES}/index.cpp`, source);
      await visit(page, `profile=edited&view=${view}`);
      assert.deepEqual(await texts(page, ".text .banner"), []);
      writeFileSync(source, `\n\n${readFileSync(source)}`);
      await until(() => tick(page).then(() => page.getByText("has changed since it was compiled").isVisible()));
      rmSync(source);
      await until(() => tick(page).then(() => page.getByText("deleted or renamed").isVisible()));
    }
  });

  pageTest("symbols are replaced by others that fit as well", async (page) => {
    const symbols = readFileSync(`${EXAMPLES}/example.symbols.json`, "utf8");
    writeFileSync(`${DIRECTORY}/named.symbols.json`, symbols);
    await serve("named", "example");
    await visit(page, "profile=named&view=contexts");
    writeFileSync(`${DIRECTORY}/next`, symbols.replaceAll("search::", "renamed::"));
    renameSync(`${DIRECTORY}/next`, `${DIRECTORY}/named.symbols.json`);
    await until(async () => (await api("top?profile=named")).rows[0].name.includes("renamed::"));
    await tick(page);
    await page.locator(".context-path", { hasText: "renamed::" }).first().waitFor();
  });

  pageTest(
    "the daemon restarts between two polls, with other thresholds or another file",
    async (page) => {
      await serve("restarted", "example");
      await visit(page, "profile=restarted&view=contexts");
      await restart("--cold-lifetime", "100000");
      await tick(page);
      await page.locator(".tile.cold_size strong", { hasText: /^0 B$/ }).waitFor();
      await stop();
      daemon = undefined;
      write("restarted", "example-after");
      await restart();
      await tick(page);
      await assertShown(page, "example-after");
    },
    OPTIONS,
  );
});
