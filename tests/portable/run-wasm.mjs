// Usage: node run-wasm.mjs TESTS.wasm
//
// Runs a Rust test program built for wasm32-unknown-unknown, where the test runner can't print
// and a panic is a trap. tests/vectors/wasm.rs is the other side.

import { readFile } from "node:fs/promises";

let reports = 0;

function report(start, length) {
  reports += 1;
  console.log(new TextDecoder().decode(new Uint8Array(program.memory.buffer, start, length)));
}

const { instance } = await WebAssembly.instantiate(await readFile(process.argv[2]), {
  host: { report },
});
const program = instance.exports;
program.report_panics();
const status = program.main(0, 0);
if (status !== 0 || reports === 0) {
  throw new Error(`the tests gave status ${status}, after ${reports} reports`);
}
console.log("test result: ok");
