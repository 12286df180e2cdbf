// Usage: node trees.js SECONDS. Builds, encodes and searches trees: JIT code, builtins and the GC.
"use strict";

/** @typedef {{name: string, children: Tree[]}} Tree */

/** @type {(depth: number, seed: number) => Tree} */
function grow(depth, seed) {
	const children = depth ? [0, 1, 2].map((i) => grow(depth - 1, seed * 3 + i)) : [];
	children.sort((a, b) => (a.name < b.name ? -1 : 1));
	return { name: `node${(seed * 7919) % 1000}`, children };
}

/** @type {(tree: Tree) => number} */
function countMatches(tree) {
	const own = /[37]$/.test(tree.name) ? 1 : 0;
	return tree.children.reduce((sum, child) => sum + countMatches(child), own);
}

const end = Date.now() + 1000 * Number(process.argv[2]);
let matches = 0;
for (let seed = 0; Date.now() < end; seed++)
	matches += countMatches(JSON.parse(JSON.stringify(grow(7, seed % 1000))));
console.log(matches);
