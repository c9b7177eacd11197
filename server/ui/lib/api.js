// Requests to the daemon. A target is a path and query without the leading slash, so that a proxy's prefix is kept.
import { quoted } from "./format.js";
import { askForToken, currentToken } from "./token.js";

/** @import {Place} from "./types.js" */

/**
 * @typedef {object} RequestOptions
 * @property {AbortSignal} [signal]
 * @property {number} [timeoutMilliseconds] For each try, so the time that the user takes for the token does not count.
 * @property {(problem: Problem) => void} [onBusy]
 */

const MAX_BUSY_RETRIES = 30;
const MAX_RETRY_SECONDS = 10;

/** A route in the daemon's advice. It must end there, so that a path such as /top/a.cpp is not taken for one. */
const ROUTE = /(^|\s)\/(profiles|records|top|contexts|symbols|summary)(?=$|[\s?,])/;
/** A query parameter in its advice, such as " (system=show)". */
const PARAMETER = / \([a-z_]+=\w+\)/g;
/** The first words that get a capital. Any other may be a path or a name, whose case matters. */
const FIRST_WORD = /^(an?|it|no|none|only|profiles?|some|the|there|this) /;

/** A message of the daemon as a sentence, without its advice on routes and parameters. @param {string} text */
export function sentenceOf(text) {
  const kept = text
    .replace(PARAMETER, "")
    .split("; ")
    .filter((clause, i) => i === 0 || !ROUTE.test(clause));
  return kept.join("; ").replace(FIRST_WORD, (word) => word[0].toUpperCase() + word.slice(1));
}

/** A request that failed, in words for the user. */
export class Problem extends Error {
  /** @param {{title: string, detail: string, code?: string, candidates?: Place[], suggestions?: Place[]}} problem */
  constructor({ title, detail, code, candidates, suggestions }) {
    super(sentenceOf(detail));
    /** The daemon starts with a parameter's name when that is at fault. */
    this.parameter = (code === "bad_request" && detail.match(/^\w+/)?.[0]) || "";
    this.title = title;
    this.candidates = candidates ?? suggestions ?? [];
  }
}

/** @param {Response} response */
async function problemOf(response) {
  if (response.headers.get("Content-Type")?.includes("problem+json")) return new Problem(await response.json());
  return new Problem({
    title: `Error ${response.status}`,
    detail: "A proxy answered in place of memprofd. Check that the daemon is running.",
  });
}

/** @param {string} target @param {string} token @param {RequestOptions} options */
async function send(target, token, { signal, timeoutMilliseconds }) {
  // The browser would resolve these as folders, however they are escaped.
  const dots = /^\w+\/(\.\.?)(\?|$)/.exec(target)?.[1];
  if (dots) throw new Problem({ title: "Not found", detail: `'${dots}' is neither a context id nor a function` });
  const signals = [signal ?? [], timeoutMilliseconds ? AbortSignal.timeout(timeoutMilliseconds) : []].flat();
  try {
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    return await fetch(target, { signal: AbortSignal.any(signals), headers });
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ title: "No answer", detail: "The daemon cannot be reached. Check that memprofd is running." });
  }
}

/**
 * A successful response. Asks for the token when it is needed, and waits while the daemon is busy.
 * @param {string} target
 * @param {RequestOptions} options
 */
export async function request(target, options = {}) {
  for (let retries = 0; ;) {
    const token = currentToken();
    const response = await send(target, token, options);
    if (response.ok) return response;
    const problem = await problemOf(response);
    if (response.status === 401) {
      if (token === currentToken()) await askForToken();
    } else if (response.status === 503 && retries++ < MAX_BUSY_RETRIES) {
      options.onBusy?.(problem);
      const seconds = Math.min(Number(response.headers.get("Retry-After")) || 1, MAX_RETRY_SECONDS);
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    } else {
      throw problem;
    }
  }
}

/** @param {Parameters<typeof request>} parameters @returns {Promise<any>} */
export async function ask(...parameters) {
  return (await request(...parameters)).json();
}

/** The same request for a shell. The token itself is never part of it. @param {string} target */
export function curlOf(target, outputFile = "") {
  const words = [
    // With the body, a refusal would be saved over the file.
    outputFile ? "curl --fail" : "curl --fail-with-body",
    currentToken() && '-H "Authorization: Bearer $TOKEN"',
    outputFile && `-o ${quoted(outputFile)}`,
    quoted(new URL(target, location.href).href),
  ];
  return words.filter(Boolean).join(" ");
}
