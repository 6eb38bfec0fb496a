// The command line and the library share one bundle; bin/ and dist/index.js each take their part.
export { main } from "./cli/main.js";
export { run } from "./cli/run.js";
export * as library from "./index.js";
export * as sandcastle from "./sandcastle.js";
