// `npm run bench [-- CASE...]` prints the table of docs/performance.md. Progress goes to stderr.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { CASES } from "./cases.js";
import { markdownTable } from "./table.js";

const known = Object.keys(CASES);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = chosen.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`there is no case "${unknown}"; the cases are ${known.join(", ")}`);
  process.exit(2);
}

function rowsOf(name) {
  console.error(`measuring ${name}`);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "sandpact-bench-")));
  try {
    return CASES[name](scratch);
  } catch (error) {
    // The other cases still stand where one cannot run, as `boot` cannot without bubblewrap.
    console.error(`${name} failed: ${error.message}`);
    process.exitCode = 1;
    return [[name, "**failed**", "", ""]];
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

const table = markdownTable(chosen.flatMap(rowsOf));
const machine = `${availableParallelism()} cores (${cpus()[0]?.model.trim()})`;
console.log(`${table}\n\nMeasured with Node ${process.versions.node} on ${machine}.`);
