// From the settings and the user's choices to the command lines of memprofd.
const os = require("node:os");
const path = require("node:path");
const vscode = require("vscode");

const PROFILE_PATTERN = "**/*.memprofdata";
const MAX_FOUND_PROFILES = 500;

/**
 * @typedef {object} Choices What the pickers have set. Empty means the default.
 * @property {string} profile The name of a served profile.
 * @property {string} file The path of a found one.
 * @property {string} metric
 */

/**
 * @typedef {object} Launch
 * @property {string} program
 * @property {string | undefined} cwd
 * @property {string} server A daemon's address, or empty.
 * @property {string[]} inputs The arguments that `lsp` and `serve` share.
 * @property {string[]} lspFlags
 * @property {boolean} isFound Whether the profile was found in the workspace, and not named.
 */

/** The workspace's profiles, the newest first. */
async function findProfiles() {
  if (!vscode.workspace.isTrusted) return [];
  const uris = await vscode.workspace.findFiles(PROFILE_PATTERN, "**/{node_modules,.git}/**", MAX_FOUND_PROFILES);
  /** @param {vscode.Uri} uri */
  const dated = (uri) =>
    vscode.workspace.fs.stat(uri).then(
      ({ mtime }) => [{ file: uri.fsPath, mtime }],
      () => [],
    );
  const found = (await Promise.all(uris.map(dated))).flat();
  return found.sort((a, b) => b.mtime - a.mtime || a.file.localeCompare(b.file));
}

/** @param {Choices} choices @returns {Promise<Launch | undefined>} Nothing if there is no profile to show. */
async function planLaunch(choices) {
  // VS Code withholds an untrusted workspace's values of these: see restrictedConfigurations in package.json.
  const settings = vscode.workspace.getConfiguration("memprofd");
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  /** @param {string} text */
  const expand = (text) => text.replace(/^~(?=\/)/, os.homedir).replaceAll("${workspaceFolder}", () => cwd ?? ".");

  const server = settings.get("server", "");
  let profiles = server ? [] : settings.get("profiles", /** @type {string[]} */ ([])).map(expand);
  const isFound = !server && profiles.length === 0;
  if (isFound) {
    const files = (await findProfiles()).map(({ file }) => file);
    if (files.length === 0) return undefined;
    // A path with "=" would be read as NAME=PATH, so it gets a name.
    const file = files.includes(choices.file) ? choices.file : files[0];
    profiles = [file.includes("=") ? `profile=${file}` : file];
  }

  const named = settings.get("program", "") || "memprofd";
  const program = expand(named);
  const isOutside = path.isAbsolute(named) || named.startsWith("~/") || program === path.basename(program);
  if (!vscode.workspace.isTrusted && !isOutside) {
    throw new Error(`${named} is in this workspace, which is not trusted; trust it, or change memprofd.program`);
  }

  const lspFlags = Object.entries({
    server,
    "token-file": server && expand(settings.get("tokenFile", "")),
    profile: isFound ? "" : choices.profile,
    metric: choices.metric,
  }).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : []));
  if (!settings.get("diagnostics", true)) lspFlags.push("--no-diagnostics");
  const inputs = [...profiles, ...settings.get("arguments", /** @type {string[]} */ ([])).map(expand)];
  return { program, cwd, server, inputs, lspFlags, isFound };
}

module.exports = { PROFILE_PATTERN, findProfiles, planLaunch };
