// The reporting step of action.yml. It leaves the verdict in an output, for a later step to fail on.
// It imports only Node's own modules, since the installed package has no dependencies.
import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  lstatSync,
  mkdtempSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";

const { env } = process;
const BIN = join(import.meta.dirname, "../bin/sandpact.js");
const COMMANDS = ["validate", "audit", "diff"];
const UNUSABLE = 2;
/** GitHub drops the whole of a summary that has more than 1 MiB. */
const MOST_SUMMARY_BYTES = 1_000_000;
const OWN_JUDGE =
  "::warning title=sandpact::This sandpact comes from the change that it checks, so a change can pass itself. Run `sandpact init`, which says how to mend the workflow.";

/** A change could commit a folder that looks like a bare repository, with a history of its own. */
const git = (cwd, ...args) =>
  spawnSync("git", ["-c", "safe.bareRepository=explicit", ...args], { cwd, encoding: "utf8" });

/** Empty outside a checkout. */
const checkoutOf = (folder) => git(folder, "rev-parse", "--show-toplevel").stdout?.trimEnd() ?? "";

/** A change could turn the folder into a link to the base's checkout, and have that judged. */
function leavesCheckout(folder) {
  const parent = dirname(folder);
  if (parent === folder) return false;
  const from = lstatSync(folder).isSymbolicLink() && checkoutOf(parent);
  return from ? from !== checkoutOf(folder) : leavesCheckout(parent);
}

function readInputs() {
  const commands = [...new Set(env.INPUT_COMMANDS.match(/[^\s,]+/g))];
  const cwd = env.INPUT_WORKING_DIRECTORY || ".";
  const refuse = (name, expected, value) => {
    throw new Error(`the input ${name} must be ${expected}, not ${JSON.stringify(value)}`);
  };
  if (commands.length === 0 || commands.some((name) => !COMMANDS.includes(name)))
    refuse("commands", `any of ${COMMANDS.join(", ")}`, env.INPUT_COMMANDS);
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    refuse("working-directory", "a folder", cwd);
  if (leavesCheckout(relative(".", cwd) || "."))
    refuse("working-directory", "a folder that no link takes out of its checkout", cwd);
  if (!/^(?:true|false|)$/i.test(env.INPUT_UPLOAD_SARIF))
    refuse("upload-sarif", "true or false", env.INPUT_UPLOAD_SARIF);
  const flags = Object.entries({ config: env.INPUT_CONFIG, "max-warnings": env.INPUT_MAX_WARNINGS })
    .filter(([, value]) => value)
    .map(([name, value]) => `--${name}=${value}`);
  return { commands, cwd, flags };
}

/** What the event's change is to be judged against, if it has a change. */
function baseOf(event) {
  // In full, since a tag named origin/main would otherwise come first.
  const remote = (branch) => `refs/remotes/origin/${branch}`;
  const target = env.GITHUB_BASE_REF || event.pull_request?.base.ref;
  if (target) return remote(target);
  if (event.merge_group) return event.merge_group.base_sha;
  const main = event.repository?.default_branch;
  if (main && env.GITHUB_REF !== `refs/heads/${main}`) return remote(main);
  // A branch's first push has only zeros here.
  return /[^0]/.test(event.before ?? "") ? event.before : undefined;
}

/** That event checks out the base unless told otherwise, and the base passes whatever the change is. */
function requireHead(commit, cwd) {
  if (git(cwd, "merge-base", "--is-ancestor", commit, "HEAD").status !== 0)
    throw new Error("the pull request is not checked out; run this action on `pull_request`");
}

const errorAnnotation = (message) =>
  `::error title=sandpact::${message.replace(/[%\r\n]/g, encodeURIComponent)}`;
const codeBlock = (text) => `${text.trimEnd().replace(/^/gm, "    ")}\n`;

/** Runs one command for each format. Its text goes to the log. */
function check(args, cwd, scratch) {
  const run = (...more) => {
    const options = { cwd, encoding: "utf8", maxBuffer: Infinity };
    const result = spawnSync(process.execPath, ["--", BIN, ...args, ...more], options);
    if (result.status === null)
      throw new Error(`${args[0]} did not finish: ${result.error?.message ?? result.signal}`);
    return result;
  };
  const sarifFile = join(scratch, `${args[0]}.json`);
  const { status, stdout, stderr } = run("--format=sarif", `--output=${sarifFile}`);
  console.log(`sandpact ${args[0]}\n${stdout}${stderr}`);
  const remark = stderr && `\n${codeBlock(stderr)}`;
  // Node itself exits 1, with no report, when it cannot start the program.
  if (status >= UNUSABLE || stdout === "") {
    return {
      code: UNUSABLE,
      annotations: [errorAnnotation(stderr.trim())],
      summary: `## sandpact ${args[0]}\n\n✗ It could not run.\n${remark}`,
    };
  }
  return {
    code: status,
    annotations: run("--format=github").stdout.split("\n").filter(Boolean),
    summary: run("--format=markdown").stdout + remark,
    sarif: JSON.parse(readFileSync(sarifFile)),
  };
}

function checkAll(scratch) {
  const { commands, cwd, flags } = readInputs();
  const event = env.GITHUB_EVENT_PATH ? JSON.parse(readFileSync(env.GITHUB_EVENT_PATH)) : {};
  if (env.GITHUB_EVENT_NAME === "pull_request_target")
    requireHead(event.pull_request.head.sha, cwd);
  const base = env.INPUT_BASE || baseOf(event);
  const checkout = checkoutOf(cwd);
  appendFileSync(env.GITHUB_OUTPUT, `checkout=${checkout}\n`);
  if (base && checkout && checkout === checkoutOf(import.meta.dirname)) console.log(OWN_JUDGE);
  return commands.map((name) => {
    if (name !== "diff") return check([name, ...flags], cwd, scratch);
    if (base) return check([name, `--base=${base}`, ...flags], cwd, scratch);
    const why = "this event has no base to compare with; the input `base` names one";
    if (commands.length === 1) throw new Error(why);
    console.log(`sandpact diff\nNot run: ${why}.`);
    return { code: 0, annotations: [], summary: `## sandpact diff\n\nNot run: ${why}.\n` };
  });
}

/** Code scanning takes one run for each category, and `diff` repeats the errors of `validate`. */
function mergedSarif(logs) {
  const runs = logs.flatMap((log) => log.runs);
  const distinct = (items, keyOf) => [...new Map(items.map((x) => [keyOf(x), x])).values()];
  const rules = distinct(
    runs.flatMap((run) => run.tool.driver.rules),
    (rule) => rule.id,
  );
  const results = distinct(
    runs.flatMap((run) => run.results),
    (result) => result.partialFingerprints.primaryLocationLineHash,
  );
  const [first] = runs;
  const tool = { driver: { ...first.tool.driver, rules } };
  return { ...logs[0], runs: [{ ...first, tool, results }] };
}

function cutToFit(summary, mostBytes) {
  const bytes = Buffer.from(summary);
  if (bytes.length <= mostBytes) return summary;
  // At a line's end, so that no code span is left open.
  return `${bytes.subarray(0, bytes.lastIndexOf("\n", mostBytes))}\n\nThe rest is in the log.\n`;
}

function report(outcomes, scratch) {
  const isError = (line) => Number(line.startsWith("::error"));
  const annotations = [...new Set(outcomes.flatMap((outcome) => outcome.annotations))];
  for (const line of annotations.sort((a, b) => isError(b) - isError(a))) console.log(line);

  const share = Math.floor(MOST_SUMMARY_BYTES / outcomes.length);
  const summaries = outcomes.map(({ summary }) => cutToFit(summary, share));
  appendFileSync(env.GITHUB_STEP_SUMMARY, summaries.join("\n"));

  const code = Math.max(...outcomes.map((outcome) => outcome.code));
  appendFileSync(env.GITHUB_OUTPUT, `exit-code=${code}\n`);
  // A partial log would close the alerts of the command that could not run.
  if (code === UNUSABLE) return;
  const file = join(scratch, "sandpact.sarif");
  writeFileSync(file, JSON.stringify(mergedSarif(outcomes.flatMap(({ sarif }) => sarif ?? []))));
  appendFileSync(env.GITHUB_OUTPUT, `sarif-file=${file}\n`);
}

try {
  const scratch = mkdtempSync(join(env.RUNNER_TEMP, "sandpact-"));
  report(checkAll(scratch), scratch);
} catch (error) {
  console.log(errorAnnotation(error.message));
  process.exitCode = UNUSABLE;
}
