// Requests to the daemon. A target is a path and query without the leading slash, so that a proxy's prefix is kept.
import { quoted } from "./format.js";
import { askForToken, currentToken } from "./token.js";

/** @import {Place} from "./types.js" */

const MAX_BUSY_RETRIES = 30;
const MAX_RETRY_SECONDS = 10;

/** As the daemon names one in its advice. A file's path goes on after such a word. */
const ROUTE = /(^|\s)\/(profiles|records|top|contexts|symbols|summary)(?=$|[\s?,])/;
/** How the daemon spells a piece of advice for a query string. */
const PARAMETER = / \([a-z_]+=\w+\)/g;
/** Other first words may be a path or a name, whose case matters. */
const FIRST_WORD = /^(an?|it|no|none|only|profiles?|some|the|there|this) /;

/** A text of the daemon for the reader of a page, who has no use for routes and parameters. @param {string} text */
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

/** @param {string} target @param {string} token @param {AbortSignal} [signal] */
async function send(target, token, signal) {
  try {
    return await fetch(target, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ title: "No answer", detail: "The daemon cannot be reached. Check that memprofd is running." });
  }
}

/**
 * A successful response. Asks for the token when it is needed, and waits while the daemon is busy.
 * @param {string} target
 * @param {{signal?: AbortSignal, onBusy?: (problem: Problem) => void}} options
 */
export async function request(target, { signal, onBusy } = {}) {
  for (let retries = 0; ;) {
    const token = currentToken();
    const response = await send(target, token, signal);
    if (response.ok) return response;
    const problem = await problemOf(response);
    if (response.status === 401) {
      if (token === currentToken()) await askForToken();
    } else if (response.status === 503 && retries++ < MAX_BUSY_RETRIES) {
      onBusy?.(problem);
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
