// Each case sets up its files under `scratch`, and gives its rows of the table.
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ajvCli, BIN, sandpact, spectral } from "./linters.js";
import { program, race } from "./measure.js";
import { LAYOUTS, writePods } from "./pods.js";
import { proxyRows } from "./proxy.js";
import { writeRegistry } from "./registry.js";
import { writeCheckout, writeRepositories } from "./repositories.js";
import { setupRows } from "./setup.js";
import { atMostMiB, atMostTimes, row, timesFaster } from "./table.js";

const NODE = "`node -e 0`";
const emptyNode = (scratch) => program({ args: ["-e", "0"], scratch });

function registry(scratch, count, syntax) {
  const root = mkdtempSync(join(scratch, "registry-"));
  const planted = writeRegistry(root, count, syntax);
  return { root, planted, files: `templates/*/template.${syntax}` };
}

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
    const [ours, node, ajv] = race(21, [
      sandpact(files, scratch),
      emptyNode(scratch),
      ajvCli(files, scratch),
    ]);
    return [
      row("`validate`, 1 template", ours, atMostTimes(2.5), NODE, node),
      row("`validate`, 1 template", ours, timesFaster(3), "ajv-cli", ajv),
    ];
  },

  json(scratch) {
    const files = registry(scratch, 1000, "json");
    const [ours, ajv] = race(11, [sandpact(files, scratch), ajvCli(files, scratch)]);
    return [row("`validate`, 1,000 JSON", ours, atMostTimes(1), "ajv-cli", ajv)];
  },

  yaml(scratch) {
    const files = registry(scratch, 1000, "yaml");
    const [ours, ajv] = race(11, [sandpact(files, scratch), ajvCli(files, scratch)]);
    return [row("`validate`, 1,000 YAML", ours, atMostTimes(2), "ajv-cli", ajv)];
  },

  /** Spectral takes too long to repeat, so its one run stands between ours. */
  spectral(scratch) {
    const files = registry(scratch, 1000, "yaml");
    const [before] = race(3, [sandpact(files, scratch)]);
    const theirs = spectral(files, scratch)({ withPeak: true });
    const [after] = race(3, [sandpact(files, scratch)]);
    const slower = before.ms > after.ms ? before : after;
    return [row("`validate`, 1,000 YAML", slower, timesFaster(20), "Spectral", theirs)];
  },

  scale(scratch) {
    const sizes = [10_000, 1000].map((count) => registry(scratch, count, "yaml"));
    const [many, few] = race(
      5,
      sizes.map((files) => sandpact(files, scratch)),
    );
    return [
      row("`validate`, 10,000 YAML", many, atMostTimes(11), "1,000 YAML", few),
      row("`validate`, 10,000 YAML", many, atMostMiB(200)),
    ];
  },

  outsized(scratch) {
    return OUTSIZED.map(([name, change, told]) => {
      const { root, planted } = registry(scratch, 1, "yaml");
      const path = join(root, planted[0].file);
      writeFileSync(path, change(readFileSync(path, "utf8")));
      const args = [BIN, "validate"];
      const [ours] = race(3, [
        program({ args, cwd: root, scratch, status: 1, verify: expectIn(told) }),
      ]);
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
    const [many, few] = race(7, contenders);
    return [row("`audit`, 1,000 repositories", many, atMostTimes(12), "100 repositories", few)];
  },

  pods(scratch) {
    return Object.entries(LAYOUTS).map(([name, layout]) => {
      const contenders = [5000, 500].map((count) => {
        const cwd = mkdtempSync(join(scratch, "pods-"));
        writePods(cwd, count, layout);
        const verify = expectIn(new RegExp(`\\b${count} sandboxes`));
        return program({ args: [BIN, "audit"], cwd, scratch, verify });
      });
      const [many, few] = race(3, contenders);
      return row(`\`audit\`, 5,000 pods and policies ${name}`, many, atMostTimes(12), "500", few);
    });
  },

  boot(scratch) {
    const [ours, node] = race(21, [
      program({ args: [BIN, "boot", "local-default"], scratch }),
      emptyNode(scratch),
    ]);
    return [row("`boot local-default`", ours, atMostTimes(8), NODE, node)];
  },

  run: (scratch) => [runRow(scratch, 1000, 11, 4.5), runRow(scratch, 20_000, 5, 2)],

  exec(scratch) {
    let ms;
    const verify = (output) => {
      ms = Number(output);
    };
    const execs = program({ args: [join(import.meta.dirname, "exec.js")], scratch, verify });
    const [ours, node] = race(7, [(options) => execs(options) && { ms }, emptyNode(scratch)]);
    return [row("one `exec` on an open `local-default`", ours, atMostTimes(0.33), NODE, node)];
  },

  setup: setupRows,

  proxy: proxyRows,
};

function runRow(scratch, count, rounds, most) {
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
  return row(work, ours, atMostTimes(most), "`git worktree add` and `remove`", floor);
}
