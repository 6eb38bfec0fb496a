/** With fewer, a run ends before V8 optimises much, and loading `node:v8` costs more than it saves. */
const MANY = 100;

let mayTune = false;

/** For a short-lived command. A program that uses the library keeps its own settings. */
export function allowTuning(): void {
  mayTune = true;
}

/** Inlining takes a fifth of a large check's CPU time, and the check ends before that pays. */
export function tuneFor(templates: number): void {
  if (!mayTune || templates < MANY) return;
  mayTune = false;
  process.getBuiltinModule("node:v8").setFlagsFromString("--no-turbo-inlining");
}
