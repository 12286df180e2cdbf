// A known chain of calls, so short that most samples fall in a prologue or an epilogue.
"use strict";

/** @param {number} n */
function three(n) {
  return (n * 3) | 0;
}

/** @param {number} n */
function two(n) {
  return three(n) + 2;
}

/** @param {number} n */
function one(n) {
  return two(n) + 1;
}

function calls() {
  let sum = 0;
  for (let i = 0; i < 100000; i++) sum = (sum + one(i)) | 0;
  return sum;
}

function main() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < Number(process.argv[2]) * 1e6) calls();
}

console.error(`map: /tmp/perf-${process.pid}.map`);
main();
