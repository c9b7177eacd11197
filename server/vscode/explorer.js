// Opens the explorer of the daemon, or of one which is started on first need.
const { spawn } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { createInterface } = require("node:readline");
const vscode = require("vscode");

/** @import {Launch} from "./launch.js" */

const START_TIMEOUT_MILLISECONDS = 120_000;

/** The thresholds among the flags, as parameters. A daemon that runs elsewhere has its own. @param {string[]} flags */
function thresholdsIn(flags) {
  const found = flags.join("\n").matchAll(/^--(cold-lifetime|cold-density|hot-density)[=\n](.*)/gm);
  return Object.fromEntries([...found].map(([, flag, value]) => [flag.replace("-", "_"), value]));
}

class Explorer {
  /** @type {{stop: () => void, address: Promise<string>, token: string} | undefined} */
  #daemon;

  /** @param {Launch} launch @param {Record<string, string>} parameters Empty ones are left out. */
  async open(launch, parameters) {
    const base = launch.server || (await (this.#daemon ??= this.#start(launch)).address);
    // An address would be on the browser's command line, which every user of the machine can read.
    const hasOwnToken = launch.inputs.some((word) => /^--token-file(=|$)/.test(word));
    if (!launch.server && !hasOwnToken && this.#daemon) await vscode.env.clipboard.writeText(this.#daemon.token);
    const all = { ...parameters, ...(launch.server && thresholdsIn(launch.inputs)) };
    const query = new URLSearchParams(Object.entries(all).filter(([, value]) => value));
    let page = vscode.Uri.parse(`${base.includes("://") ? "" : "http://"}${base.replace(/\/+$/, "")}/`);
    // In a browser, the step from a loopback address to a forwarded one would drop the query.
    if (vscode.env.uiKind === vscode.UIKind.Web) page = await vscode.env.asExternalUri(page);
    // As text: a Uri would decode the "+" or "&" in a profile's name.
    await vscode.env.openExternal(/** @type {any} */ (`${page}?${query}`));
  }

  dispose() {
    this.#daemon?.stop();
    this.#daemon = undefined;
  }

  /** @param {Launch} launch */
  #start({ program, cwd, inputs }) {
    const flags = ["--address=127.0.0.1", "--port=0", ...(cwd ? [`--source-root=${cwd}`] : [])];
    // Only this user can enter the folder, and it goes as soon as the daemon has read the token.
    const token = randomBytes(32).toString("hex");
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "memprofd-"));
    const env = { ...process.env, MEMPROFD_TOKEN_FILE: path.join(folder, "token") };
    fs.writeFileSync(env.MEMPROFD_TOKEN_FILE, token, { mode: 0o600 });
    const child = spawn(program, ["serve", ...flags, ...inputs], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
    const stop = () => void child.kill();
    const timer = setTimeout(stop, START_TIMEOUT_MILLISECONDS);
    process.once("exit", stop);
    let lastLine = "it did not start in time";
    /** @type {Promise<string>} */
    const address = new Promise((resolve, reject) => {
      createInterface(child.stderr).on("line", (line) => {
        lastLine = line;
        const announced = /listening on (http:\S+)/.exec(line);
        if (!announced) return;
        clearTimeout(timer);
        resolve(announced[1]);
      });
      child.on("error", (error) => (lastLine = error.message));
      child.on("close", () => {
        clearTimeout(timer);
        process.off("exit", stop);
        if (this.#daemon?.stop === stop) this.#daemon = undefined;
        reject(new Error(`cannot serve the explorer: ${lastLine}`));
      });
    });
    return { stop, token, address: address.finally(() => fs.rmSync(folder, { recursive: true, force: true })) };
  }
}

module.exports = { Explorer };
