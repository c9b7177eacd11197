// Keeps one language server running, as the settings and the user's choices call for.
const { execFile } = require("node:child_process");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { planLaunch } = require("./launch.js");

/** @import {Finding} from "./findings_view.js" */
/** @import {Choices, Launch} from "./launch.js" */

/**
 * @typedef {object} Overview The server's notification memprofd/overview.
 * @property {string} profile
 * @property {string[]} profiles
 * @property {string} problem
 * @property {{name: string, title: string, help: string}[]} metrics
 * @property {Finding[]} findings
 */

const CHECK_TIMEOUT_MILLISECONDS = 30_000;

/** Names a missing program. The language client would only report five crashes. @param {Launch} launch */
function requireProgram({ program, cwd }) {
  return new Promise((resolve, reject) => {
    execFile(program, ["--version"], { cwd, timeout: CHECK_TIMEOUT_MILLISECONDS }, (error) => {
      if (!error) resolve(undefined);
      else reject(new Error(`cannot run ${program} (${error.code ?? error.signal}); set memprofd.program to its path`));
    });
  });
}

class Connection {
  /** @type {Launch | undefined} */
  launch;
  /** @type {Overview | undefined} */
  overview;
  /** Why no server runs, if one should. */
  failure = "";
  /** @type {LanguageClient | undefined} */
  #client;
  #log = vscode.window.createOutputChannel("memprofd");
  #queue = Promise.resolve();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Restarts the server if its command line would differ. Calls run one after another. @param {Choices} choices */
  update(choices, { always = false } = {}) {
    return (this.#queue = this.#queue.then(async () => {
      try {
        const launch = await planLaunch(choices);
        if (!always && !this.failure && JSON.stringify(launch) === JSON.stringify(this.launch)) return;
        await this.#stop();
        this.launch = launch;
        this.#onChange();
        if (launch) await this.#start(launch);
      } catch (error) {
        await this.#stop();
        this.failure = error instanceof Error ? error.message : String(error);
        this.#onChange();
      }
    }));
  }

  /** @param {string} method @param {vscode.TextDocument} document @param {object} parameters @returns {Promise<any>} */
  async ask(method, document, parameters) {
    await this.#queue;
    return this.#client?.sendRequest(method, { textDocument: { uri: document.uri.toString() }, ...parameters });
  }

  /** Waits for a restart that is under way. */
  async settled() {
    await this.#queue;
    return this;
  }

  async close() {
    await (this.#queue = this.#queue.then(() => this.#stop()));
    this.#log.dispose();
  }

  /** @param {Launch} launch */
  async #start(launch) {
    await requireProgram(launch);
    const server = {
      command: launch.program,
      args: ["lsp", ...launch.lspFlags, ...launch.inputs],
      options: { cwd: launch.cwd },
    };
    this.#client = new LanguageClient("memprofd", server, {
      documentSelector: ["c", "cpp", "cuda-cpp"].map((language) => ({ scheme: "file", language })),
      initializationOptions: { overview: true },
      outputChannel: this.#log,
    });
    const client = this.#client;
    const firstOverview = new Promise((resolve) => {
      client.onNotification("memprofd/overview", (/** @type {Overview} */ overview) => {
        if (client !== this.#client) return;
        this.overview = overview;
        this.#onChange();
        resolve(undefined);
      });
    });
    await client.start().catch(() => {
      throw new Error("the server did not start; the memprofd channel of the Output view says why");
    });
    await Promise.race([firstOverview, sleep(CHECK_TIMEOUT_MILLISECONDS, undefined, { ref: false })]);
  }

  async #stop() {
    const client = this.#client;
    this.#client = this.launch = this.overview = undefined;
    this.failure = "";
    await client?.dispose().catch((error) => this.#log.appendLine(String(error)));
  }
}

module.exports = { Connection };
