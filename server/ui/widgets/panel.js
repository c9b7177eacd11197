// A card that shows the answer to one request, with its loading, busy and error states and its curl command.
import { ask, curlOf, Problem, sentenceOf } from "../lib/api.js";
import { copy } from "../lib/dialog.js";
import { fill, html, note, refill } from "../lib/dom.js";
import { link } from "../lib/links.js";
import { currentPress } from "../lib/press.js";
import { hasFilters, NO_FILTERS, queryOf } from "../lib/state.js";
import { functionLink, disambiguated } from "./places.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {PageModel} from "../lib/types.js" */

/**
 * @typedef {Record<string, string | number>} Parameters
 * @typedef {(path: string, parameters: Parameters) => Promise<any>} FetchMore A further request for the same panel.
 */

/** @param {string} title @param {Child[]} body */
export function message(title, ...body) {
  return html(
    "div",
    { class: "message" },
    html("strong", {}, title),
    ...body.map((part) => part && html("div", {}, part)),
  );
}

/** @param {{warnings?: string[]}} answer */
export function warningsIn({ warnings = [] }) {
  return warnings.map((text) => html("p", { class: "note missed" }, sentenceOf(text)));
}

/** @param {PageModel} model */
export function nothingFound({ state }) {
  if (state.offset) return message("This page is past the end", link({ offset: "" }, {}, "Go to the first page"));
  if (hasFilters(state)) return message("No context passes the filters", link(NO_FILTERS, {}, "Reset the filters"));
  return message("No allocations", "The profile has no allocation context here.");
}

/** @param {unknown} error @param {() => void} retry */
export function errorMessage(error, retry) {
  const problem =
    error instanceof Problem ? error : new Problem({ title: "The answer could not be read", detail: String(error) });
  const choices = disambiguated(problem.candidates).map((place) =>
    html("li", {}, place.guid ? functionLink(place) : link({ file: place.file ?? "" }, {}, place.file)),
  );
  const element = message(
    problem.title,
    problem.message,
    choices.length > 0 ? html("ul", {}, ...choices) : html("button", { onclick: retry }, "Try again"),
  );
  element.classList.add("error");
  element.setAttribute("role", "alert");
  return element;
}

export class Panel {
  /** @type {Set<Panel>} */
  static #all = new Set();

  #body = html("div", { class: "panel-body" });
  #curl = html(
    "button",
    {
      class: "quiet curl",
      title: "Copy this request as a curl command",
      "aria-label": "Copy as curl",
      onclick: () => copy(curlOf(this.#target), "the curl command"),
    },
    "curl",
  );
  #target = "";
  #key = "";
  /** The answers that the body was made from, by their stamp and target. @type {Map<string, unknown>} */
  #answers = new Map();
  #wasHidden = false;
  #loading = new AbortController();

  /** Cancels the requests of the panels that have left the page. */
  static abortHidden() {
    for (const panel of Panel.#all) {
      if (panel.element.isConnected) continue;
      panel.#wasHidden = true;
      if (panel.element.hasAttribute("aria-busy")) panel.#forget();
    }
  }

  /** @param {string} name Its class. @param {string} title @param {Child[]} controls */
  constructor(name, title, ...controls) {
    this.heading = html("h2", {}, title);
    const header = html("header", {}, this.heading, html("div", { class: "controls" }, ...controls), this.#curl);
    this.element = html("section", { class: `panel ${name}`, "aria-label": title }, header, this.#body);
    Panel.#all.add(this);
  }

  /**
   * Asks unless the answer is already there. What was shown stays, dimmed, until the new answer comes.
   * @param {PageModel} model
   * @param {string} path
   * @param {Parameters} parameters
   * @param {(answer: any, fetchMore: FetchMore) => Child[] | Promise<Child[]>} render May depend on the chosen metric.
   */
  async load(model, path, parameters, render) {
    const stamp = model.stampOf(String(parameters.profile || "*"), String(parameters.base ?? ""));
    const target = path + queryOf(parameters);
    const key = `${stamp} ${target} ${model.state.metric}`;
    // A panel that returns to the page keeps its body only if the request is the same, as after Back.
    if (this.#wasHidden && key !== this.#key) this.#forget();
    this.#wasHidden = false;
    if (key === this.#key) return;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    this.#key = key;
    this.#target = target;
    this.#curl.hidden = false;
    this.element.setAttribute("aria-busy", "true");
    if (!this.#body.hasChildNodes()) fill(this.#body, message("Loading…"));

    const answers = new Map();
    const onBusy = (/** @type {Problem} */ problem) =>
      fill(this.#body, message("Waiting for the daemon…", problem.message));
    /** @type {FetchMore} */
    const fetchMore = async (morePath, moreParameters) => {
      const wanted = morePath + queryOf(moreParameters);
      const answer = this.#answers.get(`${stamp} ${wanted}`) ?? (await ask(wanted, { signal, onBusy }));
      await currentPress();
      signal.throwIfAborted();
      answers.set(`${stamp} ${wanted}`, answer);
      return answer;
    };
    try {
      const children = await render(await fetchMore(path, parameters), fetchMore);
      signal.throwIfAborted();
      this.#answers = answers;
      this.#show(children);
    } catch (error) {
      if (signal.aborted) return;
      this.#key = "";
      this.#fail(error, () => this.load(model, path, parameters, render));
    }
    this.element.removeAttribute("aria-busy");
  }

  /** Makes the next `load` ask again. */
  invalidate() {
    this.#key = "";
    this.#answers.clear();
  }

  /** Says why there is nothing to ask. @param {string} title @param {string} reason */
  explain(title, reason) {
    this.#forget();
    this.#curl.hidden = true;
    fill(this.#body, message(title, reason));
  }

  /** Returns its argument. @param {boolean} isHidden */
  hideIf(isHidden) {
    if (isHidden) this.#forget();
    return (this.element.hidden = isHidden);
  }

  /** A wrong filter fails in every panel alike, so only its field tells of it. @param {unknown} error @param {() => void} retry */
  #fail(error, retry) {
    if (!(error instanceof Problem && error.parameter in NO_FILTERS)) return this.#show([errorMessage(error, retry)]);
    this.#show([note("Waiting for a valid filter.")]);
    dispatchEvent(new CustomEvent("wrongfilter", { detail: error }));
  }

  /** Elements that stay are not put in again, which would cost them the focus. @param {Child[]} children */
  #show(children) {
    const shown = this.#body.childNodes;
    const wanted = children.filter(Boolean);
    if (wanted.length !== shown.length || wanted.some((child, i) => child !== shown[i])) refill(this.#body, ...wanted);
  }

  #forget() {
    this.#loading.abort();
    this.invalidate();
    this.element.removeAttribute("aria-busy");
    fill(this.#body);
  }
}
