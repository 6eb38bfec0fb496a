// How each linter is set up and run, and how its output shows that it found the planted faults.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { program } from "./measure.js";
import { fromCondaForge, fromNpm } from "./peers.js";

export const BIN = join(import.meta.dirname, "../../bin/sandpact.js");
const SCHEMA = join(import.meta.dirname, "../../schema/template.schema.json");

/** Each list has a line for every error. */
function expectSame(linter, found, planted) {
  const missed = planted.filter((error) => !found.includes(error));
  const extra = found.filter((error) => !planted.includes(error));
  if (missed.length > 0) throw new Error(`${linter} missed ${missed.length} faults: ${missed[0]}`);
  if (extra.length > 0) throw new Error(`${linter} found what was not planted: ${extra[0]}`);
}

const withRule = ({ file, rule }) => `${file} ${rule}`;

export function sandpact({ root, planted }, scratch, args = [BIN, "validate", "templates"]) {
  const verify = (output) => {
    const errors = output.matchAll(/^(?<file>[^\s:]+):\d+:\d+: error: .* \[(?<rule>[\w-]+)\]$/gm);
    expectSame(
      "sandpact",
      Array.from(errors, ({ groups }) => withRule(groups)),
      planted.map(withRule),
    );
  };
  return program({ args, cwd: root, scratch, status: 1, verify });
}

export function ajvCli({ root, files, planted }, scratch) {
  const args = [fromNpm("ajv-cli", "5.0.0", "ajv"), "validate", "-s", SCHEMA, "-d", files];
  const verify = (output) =>
    expectSame(
      "ajv-cli",
      output.match(/^\S+(?= invalid$)/gm) ?? [],
      planted.filter(({ inSchema }) => inSchema).map(({ file }) => file),
    );
  // Strict mode would refuse the schema's one keyword for editors.
  const flags = ["--all-errors", "--strict=false"];
  return program({ args: [...args, ...flags], cwd: root, scratch, status: 1, verify });
}

export function conftest({ root, planted }, scratch) {
  const files = readdirSync(join(root, "templates")).map((id) => `templates/${id}/template.yaml`);
  const policy = join(import.meta.dirname, "templates.rego");
  const args = ["test", "--policy", policy, "--no-color", ...files];
  const verify = (output) =>
    expectSame(
      "conftest",
      Array.from(output.matchAll(/^FAIL - (?<file>\S+) - main - (?<rule>\S+)$/gm), ({ groups }) =>
        withRule(groups),
      ),
      planted.filter(({ rule }) => rule !== "gate-unapproved").map(withRule),
    );
  const binary = fromCondaForge("conftest", "0.68.0");
  return program({ binary, args, cwd: root, scratch, status: 1, verify });
}

function spectralRule(given, name, functionOptions) {
  // biome-ignore lint/suspicious/noThenProperty: Spectral's name for a rule's check
  return { given, severity: "error", then: { function: name, functionOptions } };
}

/** The schema, and those planted faults that Spectral's own functions can find within one file. */
function spectralRules() {
  // Inline, since Spectral passes every file when the schema is a `$ref` to another.
  const schema = JSON.parse(readFileSync(SCHEMA, "utf8"));
  return {
    schema: spectralRule("$", "schema", { schema, allErrors: true }),
    "capability-forbidden": spectralRule("$.trustEnvelope.capAdd[*]", "pattern", {
      notMatch: "SYS_ADMIN",
    }),
    "tool-version-range": spectralRule("$.preinstalledTools[*].version", "pattern", {
      match: "\\d",
    }),
  };
}

export function spectral({ root, files, planted }, scratch) {
  const rules = spectralRules();
  const ruleset = join(scratch, "spectral.json");
  writeFileSync(ruleset, JSON.stringify({ rules }));
  const command = fromNpm("@stoplight/spectral-cli", "6.16.3", "spectral");
  const args = [command, "lint", "--ruleset", ruleset, "--format", "json", "--quiet", files];
  const verify = (output) =>
    expectSame(
      "Spectral",
      JSON.parse(output).map(({ source, code }) =>
        withRule({ file: relative(root, source), rule: code }),
      ),
      planted
        .map(({ file, rule, inSchema }) => ({ file, rule: inSchema ? "schema" : rule }))
        .filter(({ rule }) => rule in rules)
        .map(withRule),
    );
  return program({ args, cwd: root, scratch, status: 1, verify });
}
