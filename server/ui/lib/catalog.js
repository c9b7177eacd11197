// Keeps the list of profiles current. Its stamps tell when an answer of the daemon is out of date.
import { ask } from "./api.js";

/** @import {Catalog} from "./types.js" */

export const POLL_MILLISECONDS = 5000;
/** The list takes no work, so a daemon that needs longer for it hangs. */
const POLL_TIMEOUT_MILLISECONDS = 10_000;
const MAX_PROFILES = 10_000;

export class CatalogWatcher {
  /** @type {Catalog | undefined} */
  catalog;
  /** Why the last poll failed, if it did. @type {unknown} */
  error;

  /** @type {Set<string>} */
  #everListed = new Set();
  #seen = "";
  #isPolling = false;
  #isPollWanted = false;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Each step of the user polls too, so that a new answer does not stand beside old ones until the next tick. */
  watch() {
    const poll = () => void ((!document.hidden || !this.catalog) && this.poll());
    setInterval(poll, POLL_MILLISECONDS);
    addEventListener("popstate", poll);
    document.addEventListener("visibilitychange", poll);
    poll();
  }

  /** @param {string} name */
  entryOf(name) {
    return this.catalog?.profiles.find((profile) => profile.name === name);
  }

  /**
   * An answer about these profiles holds while this text stays the same. A name that is not listed, such as `previous`
   * or a pattern, may stand for any of them.
   * @param {string[]} names
   */
  stampOf(...names) {
    const entries = names.filter(Boolean).map((name) => this.entryOf(name));
    const covered = entries.includes(undefined) ? (this.catalog?.profiles ?? []) : entries;
    return [this.catalog?.started, ...covered.map((entry) => `${entry?.name} ${entry?.stamp}`)].join("\n");
  }

  /** Why a name is not in the list, if that is complete. @param {string} name */
  whyUnlisted(name) {
    if (this.catalog?.next || this.entryOf(name)) return undefined;
    return this.#everListed.has(name) ? "gone" : "unknown";
  }

  async poll() {
    this.#isPollWanted = true;
    if (this.#isPolling) return;
    this.#isPolling = true;
    try {
      while (this.#isPollWanted) {
        this.#isPollWanted = false;
        await this.#pollOnce();
      }
    } finally {
      this.#isPolling = false;
    }
  }

  async #pollOnce() {
    try {
      this.catalog = await ask(`profiles?limit=${MAX_PROFILES}`, { timeoutMilliseconds: POLL_TIMEOUT_MILLISECONDS });
      this.error = undefined;
    } catch (error) {
      this.error = error;
    }
    const { started, default: first, profiles = [] } = this.catalog ?? {};
    for (const { name } of profiles) this.#everListed.add(name);
    const states = profiles.map((each) => [
      each.name,
      each.stamp,
      each.state === "failed",
      each.error,
      each.load_failed,
    ]);
    const seen = JSON.stringify([started, first, String(this.error), states]);
    if (seen === this.#seen) return;
    this.#seen = seen;
    this.#onChange();
  }
}
