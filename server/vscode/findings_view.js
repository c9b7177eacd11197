// The list of findings in the side bar.
const path = require("node:path");
const vscode = require("vscode");

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} summary
 * @property {string} advice
 * @property {string} function
 * @property {string} guid
 * @property {string} file As the binary names it; empty if unknown.
 * @property {number} line In the compiled file, from 1; 0 if unknown.
 * @property {number} share
 */

/** @type {Record<string, [title: string, icon: string] | undefined>} */
const KINDS = {
  peak: ["Peak", "triangle-up"],
  leak: ["Leaks", "warning"],
  held: ["Holds", "database"],
  temporary: ["Temporaries", "zap"],
  growth: ["Grows", "graph-line"],
  untouched: ["Untouched", "circle-slash"],
  cold: ["Cold", "archive"],
  padding: ["Padding", "symbol-structure"],
  make_shared: ["make_shared", "combine"],
};
const MAX_SAME_NAMED = 1000;

/** @implements {vscode.TreeDataProvider<Finding>} */
class FindingsView {
  /** @type {Finding[]} */
  #findings = [];
  /** @type {vscode.EventEmitter<void>} */
  #changed = new vscode.EventEmitter();
  onDidChangeTreeData = this.#changed.event;
  #view = vscode.window.createTreeView("memprofd.findings", { treeDataProvider: this });

  /** @param {{findings?: Finding[], profile?: string, message?: string}} content */
  show({ findings = [], profile, message }) {
    this.#findings = findings;
    this.#view.description = profile;
    this.#view.message = message;
    this.#changed.fire();
  }

  /** @param {Finding} [parent] */
  getChildren(parent) {
    return parent ? [] : this.#findings;
  }

  /** @param {Finding} finding */
  getTreeItem(finding) {
    const [title, icon] = KINDS[finding.kind] ?? [finding.kind, "info"];
    const percent = Math.min(Math.round(100 * finding.share), finding.share < 1 ? 99 : 100);
    const item = new vscode.TreeItem(`${title} ${finding.kind === "held" ? "~" : ""}${percent || "<1"}%`);
    const place = finding.line ? `${path.basename(finding.file)}:${finding.line} ` : "";
    item.description = place + finding.function;
    item.tooltip = `${finding.function}\n${finding.summary}\n${finding.advice}`;
    item.iconPath = new vscode.ThemeIcon(icon);
    item.command = { command: "memprofd.showFinding", title: "Go to Line", arguments: [finding] };
    return item;
  }

  dispose() {
    this.#view.dispose();
    this.#changed.dispose();
  }
}

/** How many trailing components two paths share. @param {string} a @param {string} b */
function sharedTail(a, b) {
  const [left, right] = [a, b].map((text) => text.split(/[\\/]/).reverse());
  const differing = left.findIndex((part, index) => part !== right[index]);
  return differing < 0 ? left.length : differing;
}

/** The file here that is most like one that the binary names, which may have been built elsewhere. @param {string} file */
async function findSource(file) {
  const pattern = `**/${path.basename(file).replace(/[[\]{}*?]/g, "?")}`;
  const sameNamed = await vscode.workspace.findFiles(pattern, undefined, MAX_SAME_NAMED);
  const similarity = (/** @type {vscode.Uri} */ uri) => sharedTail(file, uri.fsPath);
  const [best] = sameNamed
    .filter(similarity)
    .sort((a, b) => similarity(b) - similarity(a) || a.fsPath.length - b.fsPath.length);
  if (best) return best;
  const outside = vscode.Uri.file(file);
  return vscode.workspace.fs.stat(outside).then(
    () => outside,
    () => Promise.reject(new Error(`${file} is not in this workspace; open the folder that has it`)),
  );
}

module.exports = { FindingsView, findSource };
