// What appears over the page: dialogs, and short notes that go away by themselves.
import { html } from "./dom.js";

/** @import {Child} from "./dom.js" */

const TOAST_MILLISECONDS = 4000;

export const toasts = html("div", { class: "toasts", role: "status" });

/**
 * Resolves to whether it was closed with its button.
 * @param {string} title
 * @param {Child[]} body
 * @returns {Promise<boolean>}
 */
export function openDialog(title, body, action = "Close") {
  const button = html("button", { class: "primary", value: "done" }, action);
  const dialog = html(
    "dialog",
    { "aria-label": title },
    html("form", { method: "dialog" }, html("h2", {}, title), ...body, button),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}

/** @param {string} text */
export function toast(text) {
  const note = html("div", {}, text);
  toasts.replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

/** @param {string} text @param {string} what */
export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    // Browsers give the clipboard only to HTTPS and localhost.
    const field = html("textarea", { readonly: true, rows: 4, "aria-label": what }, text);
    field.addEventListener("focus", () => field.select());
    await openDialog(`Copy ${what}`, [field]);
  }
}
