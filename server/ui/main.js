// Puts the page together, and draws it again whenever its address or the daemon's profiles change.
import { ask } from "./lib/api.js";
import { CatalogWatcher } from "./lib/catalog.js";
import { toasts } from "./lib/dialog.js";
import { fill, html, keepingFocus } from "./lib/dom.js";
import { learnMetrics } from "./lib/format.js";
import { link, toView } from "./lib/links.js";
import { currentPress } from "./lib/press.js";
import { currentState, navigate, queryOf } from "./lib/state.js";
import { startTheme } from "./lib/theme.js";
import { contextsPanel } from "./views/contexts_panel.js";
import { exportMenu } from "./views/export_menu.js";
import { filterBar } from "./views/filter_bar.js";
import { finder } from "./views/finder.js";
import { hintsPanel } from "./views/hints_panel.js";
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
/** @import {Part, Scene, Summary} from "./lib/types.js" */

const tools = [finder(), exportMenu()];
const filters = filterBar();
const heads = [totalsPanel(filters.toggle), filters];
const contexts = contextsPanel();
/** @type {Map<string, Part[]>} */
const views = new Map([
  ["", overview()],
  ["contexts", [contexts]],
  ["hints", [hintsPanel()]],
  ["trend", [trendPanel()]],
  ["function", [functionPanel(), contexts]],
  ["file", [filePanel(), contexts]],
  ["symbols", [symbolsPanel()]],
]);

const bar = topBar(...tools.map((tool) => tool.element));
const banners = html("div", { class: "banners", role: "status" });
const main = html("main");
const watcher = new CatalogWatcher(draw);

/**
 * The summary says what the profile can answer, so nothing else is asked before it.
 * @type {{key: string, summary: Summary} | undefined}
 */
let known;
let loading = { key: "", controller: new AbortController() };
/** @type {Part[] | undefined} */
let shownView;

/** Replaces the panels. @param {HTMLElement} element */
function showOnly(element) {
  shownView = undefined;
  fill(banners);
  fill(main, element);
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
    learnMetrics(summary.metrics);
    known = { key, summary };
    draw();
  } catch (error) {
    if (signal.aborted) return;
    stopLoading();
    showOnly(errorMessage(error, draw));
  }
}

/** Says so if the daemon does not list a profile that the page is about. @param {State} state */
function absenceMessage({ profile, base }) {
  const name = [profile, base !== "previous" && base].find((each) => each && watcher.absenceOf(each));
  if (!name) return undefined;
  const other = watcher.catalog?.default;
  const element = message(
    watcher.absenceOf(name) === "gone" ? `${name} is gone` : `No profile is named ${name}`,
    "The daemon does not serve it now. The page will show it if it appears.",
    name === profile
      ? other && link({ profile: other }, {}, `Show ${other}`)
      : link({ base: "" }, {}, `Show ${profile} alone`),
  );
  element.classList.add("error");
  return element;
}

/** @param {Scene} scene @param {Part[]} view */
function showScene(scene, view) {
  const { state, summary } = scene;
  fill(
    banners,
    watcher.error !== undefined &&
      banner("warning", "The daemon does not answer.", "The page will refresh when it is back."),
    ...[state.profile, state.base].map((name) => loadWarning(watcher.entryOf(name))),
    ...warningsAbout(summary),
    state.base &&
      !["", "trend"].includes(state.view) &&
      banner("hint", `This view shows ${state.profile} alone.`, `The overview compares it with ${state.base}.`),
  );
  if (view !== shownView) {
    keepingFocus(main, () => {
      if (!shownView) fill(main, ...heads.map((part) => part.element));
      for (const part of shownView ?? []) part.element.remove();
      main.append(...view.map((part) => part.element));
    });
    shownView = view;
    Panel.abortHidden();
  }
  for (const tool of tools) tool.element.hidden = false;
  for (const part of [...tools, ...heads, ...view]) part.update(scene);
}

function draw() {
  if (currentPress()?.then(draw)) return;
  const state = currentState();
  const { catalog } = watcher;
  const view = views.get(state.view);
  hideTooltip();
  if (!view) return navigate(toView(""), { replace: true });
  if (state.base && state.base === state.profile) return navigate({ base: "" }, { replace: true });
  bar.update(state, catalog?.profiles ?? []);
  document.title = [state.profile, "memprofd"].filter(Boolean).join(" · ");
  if (!catalog)
    return showOnly(watcher.error ? errorMessage(watcher.error, () => watcher.poll()) : message("Connecting…"));
  if (!state.profile) {
    // The default can change, and a shared link should not.
    if (catalog.default) return navigate({ profile: catalog.default, offset: state.offset }, { replace: true });
    return showOnly(message("No profiles yet", "They appear here as soon as they are in the daemon's directory."));
  }
  const absence = absenceMessage(state);
  const key = watcher.stampOf(state.profile);
  if (!absence && known?.key !== key) return void loadSummary(state.profile, key);
  stopLoading();
  if (absence) return showOnly(absence);
  if (known) showScene({ state, summary: known.summary, stampOf: (...names) => watcher.stampOf(...names) }, view);
}

startTheme();
startShortcuts();
document.body.append(bar.element, banners, main, tooltip, toasts);
addEventListener("popstate", draw);
draw();
watcher.watch();
