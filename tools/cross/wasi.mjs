// Runs a WASI program under Node: node wasi.mjs PROGRAM ARGUMENTS…
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const args = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args, preopens: { "/": "/" }, returnOnExit: true });
const program = await WebAssembly.compile(readFileSync(args[0]));
// An old wasi-libc leaves the pthread functions undefined. The engine must not call them.
const missing = (_, name) => () => {
    throw new Error(`${name} was called`);
};
const imports = { wasi_snapshot_preview1: wasi.wasiImport, env: new Proxy({}, { get: missing }) };
process.exitCode = wasi.start(await WebAssembly.instantiate(program, imports));
