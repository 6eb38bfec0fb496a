import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN } from "./linters.js";
import { program, race } from "./measure.js";
import { writeCheckout } from "./repositories.js";
import { row } from "./table.js";

/** 2,000 packages of 10 files, each of 2 KB. */
const INSTALL = `perl -e 'mkdir "deps"; for $p (1..2000) { mkdir "deps/$p"; for (1..10) {
  open F, ">deps/$p/$_.js" or die; print F "// File $_ of package $p.\\n" x 70 } }'`;

/** What a warm cache adds to a run, against a plain copy of its files on the same disk. */
export function setupRows(scratch) {
  const cwd = join(scratch, "checkout");
  writeCheckout(cwd, 100);
  const setup = { run: INSTALL, cacheKey: ["0/0.txt"], cachePaths: ["deps"] };
  const run = (id, more, script) => {
    execFileSync(process.execPath, [BIN, "new", id, "--runtime", "bubblewrap"], { cwd });
    const path = join(cwd, "templates", id, "template.yaml");
    writeFileSync(path, `${readFileSync(path, "utf8")}${more}`);
    return program({ args: [BIN, "run", id, "--", "sh", "-c", script], cwd, scratch });
  };
  const plain = run("plain", "", "true");
  const cached = run("cached", `setup: ${JSON.stringify(setup)}\n`, "test -s deps/2000/10.js");
  cached({});
  const warm = (options) => {
    const result = cached(options);
    const output = readFileSync(join(scratch, "output"), "utf8");
    if (!output.includes("set-up is skipped")) throw new Error(`the cache was cold:\n${output}`);
    return result;
  };

  const [from, to] = [join(scratch, "original"), join(scratch, "copy")];
  mkdirSync(from);
  execFileSync("sh", ["-c", INSTALL], { cwd: from });
  const copy = () => {
    const start = performance.now();
    execFileSync("cp", ["-a", from, to]);
    const ms = performance.now() - start;
    rmSync(to, { recursive: true });
    return { ms };
  };
  const [withCache, without, floor] = race(3, [warm, plain, copy]);
  const added = { ms: withCache.ms - without.ms };
  return [row("restoring 20,000 cached files", added, "`cp -a`", floor)];
}
