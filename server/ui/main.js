// Puts the page together, and draws it again whenever its address or the daemon's profiles change.
import { ask } from "./lib/api.js";
import { CatalogWatcher } from "./lib/catalog.js";
import { toasts } from "./lib/dialog.js";
import { fill, html, keepFocusInPage } from "./lib/dom.js";
import { registerMetrics } from "./lib/format.js";
import { link, toView } from "./lib/links.js";
import { isPlainRecording } from "./lib/metrics.js";
import { currentPress } from "./lib/press.js";
import { currentState, hasBounds, navigate, NO_BOUNDS, queryOf } from "./lib/state.js";
import { startTheme } from "./lib/theme.js";
import { contextsPanel } from "./views/contexts_panel.js";
import { exportMenu } from "./views/export_menu.js";
import { filterBar } from "./views/filter_bar.js";
import { finder } from "./views/finder.js";
import { hintsPanel } from "./views/hints_panel.js";
import { layoutPanel } from "./views/layout_panel.js";
import { overview } from "./views/overview.js";
import { startShortcuts } from "./views/shortcuts.js";
import { filePanel, functionPanel, symbolsPanel } from "./views/subject_panels.js";
import { topBar } from "./views/top_bar.js";
import { totalsPanel } from "./views/totals_panel.js";
import { trendPanel } from "./views/trend_panel.js";
import { errorMessage, message, Panel } from "./widgets/panel.js";
import { hideTooltip, tooltip } from "./widgets/tooltip.js";
import { banner, loadWarning, warningsAbout } from "./widgets/warnings.js";

/** @import {State} from "./lib/state.js" */
/** @import {Component, PageModel, Summary} from "./lib/types.js" */

const tools = [finder(), exportMenu()];
const filters = filterBar();
const headerComponents = [totalsPanel(filters.toggle), filters];
const contexts = contextsPanel();
/** @type {Map<string, Component[]>} */
const views = new Map([
  ["", overview()],
  ["contexts", [contexts]],
  ["hints", [hintsPanel()]],
  ["trend", [trendPanel()]],
  ["function", [functionPanel(), contexts]],
  ["file", [filePanel(), contexts]],
  ["type", [layoutPanel(), contexts]],
  ["symbols", [symbolsPanel()]],
]);

const bar = topBar(...tools.map((tool) => tool.element));
const banners = html("div", { class: "banners", role: "status" });
const main = html("main", { tabindex: -1 });
const watcher = new CatalogWatcher(draw);

/**
 * The summary says what the profile can answer, so nothing else is asked before it.
 * @type {{key: string, summary: Summary} | undefined}
 */
let known;
let loading = { key: "", controller: new AbortController() };
/** @type {Component[] | undefined} */
let shownView;

/** Replaces the panels. @param {HTMLElement} element */
function showOnly(element) {
  shownView = undefined;
  fill(banners);
  fill(main, element);
  main.classList.remove("outdated");
  for (const tool of tools) tool.element.hidden = true;
  Panel.abortHidden();
}

function stopLoading() {
  loading.controller.abort();
  loading.key = "";
  main.removeAttribute("aria-busy");
}

/** @param {string} profile @param {string} key */
async function loadSummary(profile, key) {
  if (loading.key === key) return;
  stopLoading();
  loading = { key, controller: new AbortController() };
  const { signal } = loading.controller;
  const title = `Reading ${profile}…`;
  // After a reload the old figures stay, dimmed, until the new ones come.
  if (known?.summary.profile !== profile || !shownView) showOnly(message(title));
  main.setAttribute("aria-busy", "true");
  try {
    const summary = await ask(`summary${queryOf({ profile })}`, {
      signal,
      onBusy: (problem) => showOnly(message(title, problem.message)),
    });
    registerMetrics(summary.metrics);
    known = { key, summary };
    // If the symbols could not be loaded, the list knows why only now.
    if (!summary.symbols) await watcher.poll();
    draw();
  } catch (error) {
    if (signal.aborted) return;
    stopLoading();
    showOnly(errorMessage(error, draw));
  }
}

/** Says so if the daemon does not list a profile that the page is about. @param {State} state */
function unlistedMessage({ profile, base }) {
  const name = [profile, base !== "previous" && base].find((each) => each && watcher.whyUnlisted(each));
  if (!name) return undefined;
  const other = watcher.catalog?.default;
  const element = message(
    watcher.whyUnlisted(name) === "gone" ? `${name} is gone` : `No profile is named ${name}`,
    "The daemon does not serve it now. The page will show it if it appears.",
    name === profile
      ? other && link({ profile: other }, {}, `Show ${other}`)
      : link({ base: "" }, {}, `Show ${profile} alone`),
  );
  element.classList.add("error");
  return element;
}

/** @param {PageModel} model @param {Component[]} view */
function showModel(model, view) {
  const { state, summary } = model;
  const entries = [state.profile, state.base].map((name) => watcher.entryOf(name));
  main.classList.toggle("outdated", watcher.error !== undefined || entries.some((entry) => entry?.load_failed));
  fill(
    banners,
    watcher.error !== undefined &&
      banner("warning", "The daemon does not answer.", "These figures may be old. They refresh when it is back."),
    ...entries.map(loadWarning),
    ...warningsAbout(summary, entries[0]),
    state.base &&
      !["", "trend"].includes(state.view) &&
      banner("hint", `This view shows ${state.profile} alone.`, `The overview compares it with ${state.base}.`),
  );
  if (view !== shownView) {
    if (!shownView) fill(main, ...headerComponents.map((part) => part.element));
    for (const part of shownView ?? []) part.element.remove();
    main.append(...view.map((part) => part.element));
    shownView = view;
    Panel.abortHidden();
  }
  for (const tool of tools) tool.element.hidden = false;
  for (const part of [...tools, ...headerComponents, ...view]) part.update(model);
}

function draw() {
  if (currentPress()?.then(draw)) return;
  const state = currentState();
  const { catalog } = watcher;
  const view = views.get(state.view);
  hideTooltip();
  if (!view) return navigate(toView(""), { replace: true });
  if (state.base && state.base === state.profile) return navigate({ base: "" }, { replace: true });
  if (state.base && hasBounds(state)) return navigate({ ...NO_BOUNDS, offset: state.offset }, { replace: true });
  bar.update(state, catalog?.profiles ?? [], !known || !isPlainRecording(known.summary));
  document.title = [state.profile, "memprofd"].filter(Boolean).join(" · ");
  if (!catalog)
    return showOnly(watcher.error ? errorMessage(watcher.error, () => watcher.poll()) : message("Connecting…"));
  if (!state.profile) {
    // The default can change, and a shared link should not.
    if (catalog.default) return navigate({ profile: catalog.default, offset: state.offset }, { replace: true });
    return showOnly(message("No profiles yet", "They appear here as soon as they are in the daemon's directory."));
  }
  const unlisted = unlistedMessage(state);
  const key = watcher.stampOf(state.profile);
  if (!unlisted && known?.key !== key) return void loadSummary(state.profile, key);
  stopLoading();
  if (unlisted) return showOnly(unlisted);
  if (known) showModel({ state, summary: known.summary, stampOf: (...names) => watcher.stampOf(...names) }, view);
}

startTheme();
startShortcuts();
keepFocusInPage();
document.body.append(bar.element, banners, main, tooltip, toasts);
addEventListener("popstate", draw);
draw();
watcher.watch();
