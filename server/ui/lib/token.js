// The bearer token. It is kept for this tab only, and never appears in a URL.
import { openDialog } from "./dialog.js";
import { html } from "./dom.js";
import { stored, store } from "./storage.js";

let token = stored("sessionStorage", "token");
/** @type {Promise<void> | null} */
let asking = null;

export function currentToken() {
  return token;
}

async function prompt() {
  const input = html("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    "aria-label": "Token",
    pattern: "[ -~]+",
    title: "The text of the token file, in ASCII",
  });
  const body = [
    html("p", {}, "This daemon needs a token. Paste the text of its token file; it is kept until this tab closes."),
    html("p", { class: "muted" }, "If VS Code started the daemon, the token is on your clipboard."),
    token && html("p", { class: "grew", role: "alert" }, "The daemon did not accept that token."),
    input,
  ];
  // There is nothing to show without it, so Escape only asks again.
  while (!(await openDialog("Token needed", body, "Continue")));
  token = input.value.trim();
  store("sessionStorage", "token", token);
}

/** All requests that are refused meanwhile wait for the same dialog. */
export function askForToken() {
  asking ??= prompt().finally(() => (asking = null));
  return asking;
}
