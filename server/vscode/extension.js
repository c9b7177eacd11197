// The commands, and what they share. The figures themselves come from `memprofd lsp`.
const vscode = require("vscode");
const { Connection } = require("./connection.js");
const { Explorer } = require("./explorer.js");
const { FindingsView, findSource } = require("./findings_view.js");
const { PROFILE_PATTERN, findProfiles } = require("./launch.js");

/** @import {Finding} from "./findings_view.js" */
/** @import {Choices} from "./launch.js" */

const NO_PROFILE =
  "there is no profile; record one with 'memprofd record' in a trusted workspace, or set memprofd.server or memprofd.profiles";

class Extension {
  #view = new FindingsView();
  #explorer = new Explorer();
  #connection = new Connection(() => this.#show());
  #memory;

  /** @param {vscode.Memento} memory */
  constructor(memory) {
    this.#memory = memory;
  }

  /** @returns {Choices} */
  get #choices() {
    return this.#memory.get("choices", { profile: "", file: "", metric: "" });
  }

  /** @param {{always?: boolean}} [options] */
  async update(options) {
    const inputs = () => JSON.stringify(this.#connection.launch?.inputs);
    const before = inputs();
    await this.#connection.update(this.#choices, options);
    if (options?.always || inputs() !== before) this.#explorer.dispose();
  }

  async pickProfile() {
    const choices = (await this.#requireLaunch()).isFound
      ? (await findProfiles()).map(({ file, mtime }) => ({
          label: vscode.workspace.asRelativePath(file),
          description: new Date(mtime).toLocaleString(),
          change: { file },
        }))
      : (this.#connection.overview?.profiles ?? []).map((profile) => ({ label: profile, change: { profile } }));
    const automatic = {
      label: "Default",
      description: "The newest, or the daemon's",
      change: { profile: "", file: "" },
    };
    await this.#pick("The profile to show", [automatic, ...choices]);
  }

  async pickMetric() {
    await this.#requireLaunch();
    await this.#pick("What the hints show", [
      { label: "Overview", description: "Bytes, allocations, cold and held.", change: { metric: "" } },
      ...(this.#connection.overview?.metrics ?? []).map(({ name, title, help }) => ({
        label: title,
        description: help,
        change: { metric: name },
      })),
    ]);
  }

  /** @param {Finding} finding */
  async showFinding(finding) {
    if (!finding.file || !finding.line) return this.openExplorer(finding);
    const document = await vscode.workspace.openTextDocument(await findSource(finding.file));
    const now = await this.#connection.ask("memprofd/place", document, { line: finding.line });
    const position = new vscode.Position(now?.line ?? finding.line - 1, now?.character ?? 0);
    await vscode.window.showTextDocument(document, { selection: new vscode.Range(position, position) });
    if (!now) vscode.window.showWarningMessage("memprofd: this line has changed or gone since the profiled build");
  }

  /** At a finding's function, or else the one at the cursor. @param {Finding | vscode.Uri} [subject] */
  async openExplorer(subject) {
    const launch = await this.#requireLaunch();
    const editor = vscode.window.activeTextEditor;
    let guid = subject && "guid" in subject ? subject.guid : "";
    if (!guid && editor) {
      const { line, character } = editor.selection.active;
      const found = await this.#connection.ask("memprofd/function", editor.document, { position: { line, character } });
      guid = found?.guid ?? "";
    }
    await this.#explorer.open(launch, {
      profile: this.#connection.overview?.profile ?? "",
      view: guid && "function",
      function: guid,
      metric: this.#choices.metric,
    });
  }

  async close() {
    this.#explorer.dispose();
    await this.#connection.close();
    this.#view.dispose();
  }

  async #requireLaunch() {
    const { launch, failure } = await this.#connection.settled();
    if (!launch) throw new Error(failure || NO_PROFILE);
    return launch;
  }

  /** @param {string} placeHolder @param {(vscode.QuickPickItem & {change: Partial<Choices>})[]} items */
  async #pick(placeHolder, items) {
    const picked = await vscode.window.showQuickPick(items, { placeHolder });
    if (!picked) return;
    await this.#memory.update("choices", { ...this.#choices, ...picked.change });
    await this.update();
  }

  #show() {
    const { launch, overview, failure } = this.#connection;
    vscode.commands.executeCommand("setContext", "memprofd.isActive", Boolean(launch || failure));
    if (failure) showError(failure);
    const quiet = overview?.findings.length ? undefined : "No findings yet.";
    this.#view.show({ ...overview, message: failure || overview?.problem || quiet });
  }
}

/** A name from a profile must not become a link, which VS Code finds even in plain messages. @param {string} text */
function showError(text) {
  vscode.window.showErrorMessage(`memprofd: ${text.replaceAll("](", "] (")}`);
}

/** @type {Extension | undefined} */
let running;

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  const extension = (running = new Extension(context.workspaceState));
  const update = () => extension.update();
  /** @type {Record<string, (subject: any) => Promise<void>>} */
  const commands = {
    pickProfile: () => extension.pickProfile(),
    pickMetric: () => extension.pickMetric(),
    showFinding: (finding) => extension.showFinding(finding),
    openExplorer: (subject) => extension.openExplorer(subject),
    restart: () => extension.update({ always: true }),
  };
  const profiles = vscode.workspace.createFileSystemWatcher(PROFILE_PATTERN);
  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`memprofd.${name}`, (subject) =>
        run(subject).catch((error) => showError(error.message)),
      ),
    ),
    profiles,
    profiles.onDidCreate(update),
    profiles.onDidChange(update),
    profiles.onDidDelete(update),
    vscode.workspace.onDidGrantWorkspaceTrust(update),
    vscode.workspace.onDidChangeWorkspaceFolders(update),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("memprofd") && update()),
  );
  return update();
}

function deactivate() {
  return running?.close();
}

module.exports = { activate, deactivate };
