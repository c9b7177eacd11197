// Where the nodes of a flame graph lie, as fractions of its width. The root has the whole width. A node's children
// start at its left edge and divide its width by their sizes, and after them comes one box for those that were left out.
import { pastedNameMatcher, shortened } from "./places.js";

/** @import {FlameNode} from "../lib/types.js" */

/**
 * @typedef {object} Box
 * @property {FlameNode} node
 * @property {Box | null} parent
 * @property {number} level
 * @property {number} left
 * @property {number} width
 * @property {number} prunedLeft Where the children that the daemon left out would start.
 * @property {number} prunedWidth
 * @typedef {Box[][]} Levels Each from left to right.
 */

/** In a comparison both sides count, so that what is gone still has a width. @param {FlameNode} node */
export function sizeOf(node) {
  return node.value + (node.base?.value ?? 0);
}

/** @param {FlameNode} root @returns {Levels} */
export function layOut(root) {
  /** @type {Levels} */
  const levels = [];
  /** @param {FlameNode} node @param {Box | null} parent @param {number} left @param {number} width */
  function place(node, parent, left, width) {
    // Sums saturate, so children can add up to more than their parent.
    const pruned = node.pruned + (node.base?.pruned ?? 0);
    const inside = node.children.reduce((sum, child) => sum + sizeOf(child), pruned);
    const scale = width / Math.max(sizeOf(node), inside, 1);
    const box = {
      node,
      parent,
      level: parent ? parent.level + 1 : 0,
      left,
      width,
      prunedLeft: left,
      prunedWidth: pruned * scale,
    };
    (levels[box.level] ??= []).push(box);
    for (const child of node.children) {
      place(child, box, box.prunedLeft, sizeOf(child) * scale);
      box.prunedLeft += sizeOf(child) * scale;
    }
  }
  place(root, null, 0, 1);
  return levels;
}

/** The nodes below the root, down to this box. @param {Box} box @returns {FlameNode[]} */
export function pathTo(box) {
  return box.parent ? [...pathTo(box.parent), box.node] : [];
}

/**
 * Where an arrow key leads.
 * @param {Levels} levels
 * @param {Box} box
 * @param {string} key
 * @returns {Box | null | undefined}
 */
export function neighbourOf(levels, box, key) {
  if (key === "ArrowUp") return box.parent;
  if (key === "ArrowDown") return levels[box.level + 1]?.find((child) => child.parent === box);
  const level = levels[box.level];
  return level[level.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
}

/**
 * The boxes whose names contain a text or are the short form of it, and the part of the width that they cover between them.
 * @param {Levels} levels
 * @param {string} text
 */
export function search(levels, text) {
  const wanted = shortened(text).toLowerCase();
  const isPasted = pastedNameMatcher(text);
  const isMatch = (/** @type {FlameNode} */ { guid, name }) =>
    guid && (shortened(name).toLowerCase().includes(wanted) || guid === wanted || isPasted({ guid, name }));
  const matches = new Set(levels.flat().filter(({ node }) => isMatch(node)));
  /** @param {Box | null} box @returns {boolean} */
  const isCovered = (box) => box !== null && (matches.has(box) || isCovered(box.parent));
  const covered = [...matches].reduce((sum, box) => sum + (isCovered(box.parent) ? 0 : sizeOf(box.node)), 0);
  return { matches, covered };
}

/**
 * The box of another graph with the same path, or with as much of it as there is.
 * @param {Levels} levels
 * @param {Box} box
 * @returns {Box}
 */
export function counterpartOf(levels, box) {
  if (!box.parent) return levels[0][0];
  const parent = counterpartOf(levels, box.parent);
  return levels[box.level]?.find((other) => other.parent === parent && other.node.guid === box.node.guid) ?? parent;
}
