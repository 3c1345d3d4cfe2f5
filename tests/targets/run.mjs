// Runs a WebAssembly program under node: `node run.mjs PROGRAM ARGUMENT…`.

import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const PANIC = 101;

const args = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args, env: process.env, preopens: { "/tmp": "/tmp" } });
const { instance } = await WebAssembly.instantiate(readFileSync(args[0]), wasi.getImportObject());
try {
  // Without WASI, a program has only `main`.
  process.exitCode = instance.exports._start ? wasi.start(instance) : instance.exports.main(0, 0);
} catch (trap) {
  // A panic ends in this trap. Any other is a fault.
  if (trap.message !== "unreachable") throw trap;
  console.error(trap.stack);
  process.exitCode = PANIC;
}
