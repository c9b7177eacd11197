// Browser storage, which a privacy setting can forbid. The page then only forgets sooner.

/** @typedef {"localStorage" | "sessionStorage"} Area */

/** Daemons behind one proxy share an origin, but not a token. @param {string} key */
const fullKey = (key) => `memprofd ${location.pathname} ${key}`;

/** @param {Area} area @param {string} key */
export function stored(area, key) {
  try {
    return window[area].getItem(fullKey(key)) ?? "";
  } catch {
    return "";
  }
}

/** @param {Area} area @param {string} key @param {string} value */
export function store(area, key, value) {
  try {
    window[area].setItem(fullKey(key), value);
  } catch {
    // The caller keeps the value in memory.
  }
}
