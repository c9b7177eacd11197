// A click is lost if its element is replaced or moved between press and release, as when the press ends the typing in
// a filter. So whatever redraws waits for the release.

/** In case no mouseup arrives. */
const MAX_WAIT_MILLISECONDS = 1500;

/** @type {Promise<void> | undefined} */
let press;
let release = () => {};

addEventListener(
  "mousedown",
  ({ button, target }) => {
    release();
    // A select that opens its list sends no mouseup.
    if (button !== 0 || target instanceof HTMLSelectElement) return;
    press = new Promise((resolve) => {
      const timer = setTimeout(() => release(), MAX_WAIT_MILLISECONDS);
      release = () => {
        clearTimeout(timer);
        press = undefined;
        // The click follows the release in the same task.
        setTimeout(resolve);
      };
    });
  },
  true,
);
addEventListener("mouseup", () => release(), true);

/** What to wait for while the button is down. */
export function currentPress() {
  return press;
}
