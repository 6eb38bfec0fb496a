// Each case sets up its files under `scratch`, and gives its rows of the table.
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ajvCli, BIN, conftest, sandpact, spectral } from "./linters.js";
import { once, program, race } from "./measure.js";
import { LAYOUTS, writePods } from "./pods.js";
import { commandRows, proxyRows } from "./proxy.js";
import { writeRegistry } from "./registry.js";
import { commitAll, writeCheckout, writeRepositories } from "./repositories.js";
import { setupRows } from "./setup.js";
import { row } from "./table.js";
import { installBuiltWith } from "./tarball.js";

const NODE = "`node -e 0`";
const emptyNode = (scratch) => program({ args: ["-e", "0"], scratch });

function registry(scratch, count, syntax) {
  const root = mkdtempSync(join(scratch, "registry-"));
  const planted = writeRegistry(root, count, syntax);
  return { root, planted, files: `templates/*/template.${syntax}` };
}

const rowsAgainst = (work, ours, others) =>
  Object.entries(others).map(([name, theirs], index) => {
    const cells = row(work, ours, name, theirs);
    return index === 0 ? cells : ["", "", ...cells.slice(2)];
  });

function expectIn(pattern) {
  return (output) => {
    if (!pattern.test(output)) throw new Error(`no ${pattern} in:\n${output.slice(-2000)}`);
  };
}

/** Templates that are too large or too deep to be meant well, each with what it must be told. */
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
const OUTSIZED = [
  ["40,000 keys", (text) => `${text}x-keys:\n${lines(40_000, (n) => `  k${n}: v`)}`, /1 error/],
  [
    "20,000 hosts, each with a finding",
    (text) =>
      text.replace(
        /^trustEnvelope:\n(?: .*\n)+/m,
        () =>
          `trustEnvelope:\n  allowNetworkEgress: true\n  capAdd: []\n  notes: Many.\n  allowedEgressDomains:\n${lines(20_000, (n) => `    - h${n}..example`)}\n`,
      ),
    /: 2000\d errors/,
  ],
  ["1 MiB of `[`, refused", () => "[".repeat(2 ** 20), /nested deeper/],
  ["1 MiB of `a: b` lines, refused", () => "a: b\n".repeat(2 ** 20 / 5), /more than 50,000 values/],
  ["1 MiB of empty lines, refused", () => "\n".repeat(2 ** 20), /the file is empty/],
];

export const CASES = {
  one(scratch) {
    const files = registry(scratch, 1, "yaml");
    const [ours, node, ajv, rego] = race(15, [
      sandpact(files, scratch),
      emptyNode(scratch),
      ajvCli(files, scratch),
      conftest(files, scratch),
    ]);
    return rowsAgainst("`validate`, 1 template", ours, {
      [NODE]: node,
      "ajv-cli": ajv,
      conftest: rego,
    });
  },

  /** The round that `race` drops is the one that renews the code cache. */
  tarball(scratch) {
    const tools = process.env.SANDPACT_TEST_NEWEST_E2B;
    if (!tools) throw new Error("set SANDPACT_TEST_NEWEST_E2B to a folder with another bin/node");
    const args = [installBuiltWith(join(tools, "bin"), scratch), "validate", "templates"];
    const files = registry(scratch, 1, "yaml");
    const [ours, node] = race(21, [sandpact(files, scratch, args), emptyNode(scratch)]);
    return [row("the same, built under another Node", ours, NODE, node)];
  },

  json(scratch) {
    const files = registry(scratch, 1000, "json");
    const [ours, ajv] = race(7, [sandpact(files, scratch), ajvCli(files, scratch)]);
    return [row("`validate`, 1,000 JSON", ours, "ajv-cli", ajv)];
  },

  yaml(scratch) {
    const files = registry(scratch, 1000, "yaml");
    const [ours, ajv] = race(7, [sandpact(files, scratch), ajvCli(files, scratch)]);
    const theirs = once(spectral(files, scratch));
    const tenfold = registry(scratch, 10_000, "yaml");
    const [many, few] = race(3, [sandpact(tenfold, scratch), sandpact(files, scratch)]);
    return [
      ...rowsAgainst("`validate`, 1,000 YAML", ours, { "ajv-cli": ajv, Spectral: theirs }),
      row("`validate`, 10,000 YAML", many, "1,000", few),
    ];
  },

  changed(scratch) {
    const files = registry(scratch, 1000, "yaml");
    const git = commitAll(files.root);
    const id = readdirSync(join(files.root, "templates")).sort()[501];
    const path = join(files.root, "templates", id, "template.yaml");
    writeFileSync(path, readFileSync(path, "utf8").replace(/^version: .*/m, "version: 99.0.0"));
    git("add", path);
    const verify = expectIn(/Left out 999 templates.*\n. 1 template checked/);
    const narrowed = (...args) =>
      program({ args: [BIN, ...args, "--changed"], cwd: files.root, scratch, verify });
    const [all, rego, staged, diff, fullDiff] = race(5, [
      sandpact(files, scratch),
      conftest(files, scratch),
      narrowed("validate", "--staged"),
      narrowed("diff", "--base", "HEAD"),
      sandpact(files, scratch, [BIN, "diff", "--base", "HEAD"]),
    ]);
    const both = { "`validate`": all, conftest: rego };
    return [
      ...rowsAgainst("`validate --staged --changed`, 1 of 1,000", staged, both),
      ...rowsAgainst("`diff --changed`, 1 of 1,000", diff, both),
      row("`diff`, 1 of 1,000", fullDiff, "`validate`", all),
    ];
  },

  outsized(scratch) {
    return OUTSIZED.map(([name, change, told]) => {
      const { root, planted } = registry(scratch, 1, "yaml");
      const path = join(root, planted[0].file);
      writeFileSync(path, change(readFileSync(path, "utf8")));
      const args = [BIN, "validate"];
      const ours = once(program({ args, cwd: root, scratch, status: 1, verify: expectIn(told) }));
      return row(`\`validate\`, ${name}`, ours);
    });
  },

  audit(scratch) {
    const contenders = [1000, 100].map((count) => {
      const folder = join(scratch, `repositories-${count}`);
      writeRepositories(folder, count);
      return program({
        args: [BIN, "audit", folder],
        scratch,
        verify: expectIn(new RegExp(`\\b${count} sandboxes`)),
      });
    });
    const [many, few] = race(3, contenders);
    return [row("`audit`, 1,000 repositories", many, "100", few)];
  },

  pods(scratch) {
    return Object.entries(LAYOUTS).map(([name, layout]) => {
      const contenders = [5000, 500].map((count) => {
        const cwd = mkdtempSync(join(scratch, "pods-"));
        writePods(cwd, count, layout);
        const verify = expectIn(new RegExp(`\\b${count} sandboxes`));
        return program({ args: [BIN, "audit"], cwd, scratch, verify });
      });
      const [many, few] = contenders.map(once);
      return row(`\`audit\`, 5,000 pods ${name}`, many, "500", few);
    });
  },

  boot(scratch) {
    const [ours, node] = race(21, [
      program({ args: [BIN, "boot", "local-default"], scratch }),
      emptyNode(scratch),
    ]);
    return [row("`boot local-default`", ours, NODE, node)];
  },

  run: (scratch) => [runRow(scratch, 1000, 7), runRow(scratch, 20_000, 3)],

  exec(scratch) {
    let ms;
    const verify = (output) => {
      ms = Number(output);
    };
    const execs = program({ args: [join(import.meta.dirname, "exec.js")], scratch, verify });
    const [ours, node] = race(7, [(options) => execs(options) && { ms }, emptyNode(scratch)]);
    return [row("one `exec` on an open `local-default`", ours, NODE, node)];
  },

  command: commandRows,

  setup: setupRows,

  proxy: proxyRows,
};

function runRow(scratch, count, rounds) {
  const cwd = join(scratch, `checkout-${count}`);
  const git = writeCheckout(cwd, count);
  const worktree = () => {
    const start = performance.now();
    git("worktree", "add", "--detach", join(scratch, "worktree"));
    git("worktree", "remove", join(scratch, "worktree"));
    return { ms: performance.now() - start };
  };
  const args = [BIN, "run", "local-default", "--", "true"];
  const [ours, floor] = race(rounds, [program({ args, cwd, scratch }), worktree]);
  const work = `\`run local-default -- true\`, ${count.toLocaleString("en-US")} files`;
  return row(work, ours, "`git worktree`", floor);
}
