const { loadBundle, renewCache } = require("./load.js");

// Node would exit 0, a pass, if it ran out of work before the command gave its verdict.
function abandoned() {
  console.error("sandpact: unexpected error: the command stopped before it finished");
  process.exit(2);
}

// `validate` runs on every save and commit, so it has a bundle of its own. That one is minified,
// and would make a stack trace useless.
const name =
  process.argv[2] === "validate" && !process.env.SANDPACT_DEBUG ? "validate" : "sandpact";
const { main, needsCache } = loadBundle(name);

if (needsCache) process.once("exit", () => renewCache(name));
process.once("beforeExit", abandoned);
main().then(() => process.off("beforeExit", abandoned));
