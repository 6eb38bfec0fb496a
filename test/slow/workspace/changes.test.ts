import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { ConnectionLost } from "../../../src/runtimes/driver.js";
import { applyPatch, pathsIn } from "../../../src/workspace/runs/patch.js";
import type { Exec } from "../../../src/workspace/transport.js";
import { BUBBLEWRAP_LACK } from "../../support/bubblewrap.js";
import { describeUnless } from "../../support/needs.js";
import {
  AWKWARD_EDITS,
  AWKWARD_TREE,
  FINGERPRINT,
  repositoryWith,
  roundTrip,
  sh,
} from "../../support/workspace.js";

/** Keeps all that leaves the sandbox. */
function tap() {
  const chunks: Uint8Array[] = [];
  const via =
    (exec: Exec): Exec =>
    (request) =>
      exec({
        ...request,
        onStdout(chunk) {
          chunks.push(chunk);
          return request.onStdout?.(chunk);
        },
      });
  return { via, seen: () => Buffer.concat(chunks).toString() };
}

const inPath =
  (exec: Exec): Exec =>
  (request) =>
    exec({ ...request, env: { PATH: "/tmp/bin:/usr/bin:/bin" } });

/** Guest lines after which `program` runs this script, for a round trip that goes `inPath`. */
const replace = (program: string, script: string) =>
  `mkdir /tmp/bin; printf '%s\\n' '#!/bin/sh' real=$(command -v ${program}) '${script}' >/tmp/bin/${program}; chmod +x /tmp/bin/*`;

const withoutFind =
  (exec: Exec): Exec =>
  (request) =>
    exec({
      ...request,
      argv: request.argv.map((word) => word.replace("in find stat", "in absent")),
    });

/** As E2B's SDK does, it replaces each byte that is not UTF-8. */
const asText =
  (exec: Exec): Exec =>
  (request) =>
    exec({ ...request, onStdout: (chunk) => request.onStdout?.(Buffer.from(String(chunk))) });

describeUnless(BUBBLEWRAP_LACK, "what leaves the sandbox", () => {
  it("is only what changed, and nothing that is ignored", async () => {
    const top =
      repositoryWith(String.raw`mkdir 'My App'; echo UNTOUCHED >'My App/kept'; echo 1 >edited
      printf 'deps/\n*.img\n' >.gitignore`);
    sh(top, "echo COPIED >copied");
    const { via, seen } = tap();
    const script = String.raw`echo EDITED >edited; odd=$(printf 'new/é\n\351'); mkdir -p "$odd" .venv
      echo '*' >.venv/.gitignore; mkdir -p 'My App/deps/INNER' "$odd/deps"
      for file in disk.img .venv/x 'My App/deps/x' "$odd/deps/.gitignore"; do echo IGNORED >"$file"; done`;
    const run = await roundTrip(top, script, { via, copy: ["copied"] });
    expect(run).toMatchObject({ changed: ["edited"], errors: [] });
    expect(seen()).toContain("EDITED");
    expect(seen()).not.toMatch(/UNTOUCHED|COPIED|IGNORED|INNER/);
  });

  it.each([
    ["keeps size and time", "touch -r a /tmp/t; echo eno >a; touch -r /tmp/t a", ["a"]],
    ["swaps two folders", "mv x t; mv y x; mv t y", ["x/f", "y/f"]],
    [
      "goes through a link from outside",
      "ln a /tmp/a || ln a .git/a; echo eno >$(ls /tmp/a .git/a 2>/dev/null)",
      ["a"],
    ],
    ["puts a link in a folder's place", "rm -r x; ln -s y x", ["x", "x/f"]],
    ["shuts a folder that went in", "echo 3 >x/f; chmod 0 x/f x .", ["x/f"]],
    ["changes nothing", "touch a; cp -p x/f t; mv t x/f; mkdir empty", []],
    ["is deep", "d=$(seq -s / 40); mkdir -p $d; echo 1 >$d/f", [expect.stringMatching(/39.40.f$/)]],
    ["stops ignoring", "echo 1 >n.log; : >.gitignore", [".gitignore", "n.log"]],
    ["starts ignoring", "echo 1 >n; echo 3 >x/f; echo 'n\nx' >>.gitignore", [".gitignore", "x/f"]],
    [
      "takes an exception",
      "mkdir o; touch o/1 o/2; echo 'o/*\n!o/2' >.gitignore",
      [".gitignore", "o/2"],
    ],
    [
      "is forced, deep down",
      "mkdir -p d.log/e; touch d.log/e/f d.log/g; git add -f d.log/e",
      ["d.log/e/f"],
    ],
    [
      "has a name with an escape",
      String.raw`echo 1 >'t\tb'; echo 1 >./-v`,
      ["-v", String.raw`t\tb`],
    ],
  ])("is exact for an edit that %s", async (_name, script, changed) => {
    const top = repositoryWith(
      "echo one >a; mkdir x y; echo 1 >x/f; echo 2 >y/f; echo '*.log' >.gitignore",
    );
    expect(await roundTrip(top, script)).toMatchObject({ changed, errors: [] });
  });

  it("may be more files than one command line holds", async () => {
    const script = "seq -f '%0200g' 1500 | xargs touch";
    const { changed, errors } = await roundTrip(repositoryWith(), script);
    expect([changed.length, errors]).toEqual([1500, []]);
  });

  it.each([
    ["has no find", withoutFind],
    ["carries only text", asText],
  ])("is exact where the sandbox %s", async (_name, via) => {
    const top = repositoryWith(`${AWKWARD_TREE}; echo deps >.gitignore`);
    const script = `${AWKWARD_EDITS}; head -c 5000000 /dev/zero >large; ${FINGERPRINT}; mkdir deps; touch deps/x`;
    const { patch, stdout, errors, workspace } = await roundTrip(top, script, { via });
    expect([Boolean(workspace.stamps), workspace.carriesBytes]).toEqual([
      via === asText,
      via !== asText,
    ]);
    await applyPatch(top, patch ?? "", await pathsIn(top, patch ?? ""));
    expect([sh(top, FINGERPRINT), errors]).toEqual([stdout, []]);
  });
});

describeUnless(BUBBLEWRAP_LACK, "a step of the capture that fails", () => {
  it.each([
    ["a file is too large", "truncate -s 9G large", /at most 8 GiB.*"large"/],
    [
      "tar misses a file",
      `echo 2 >b; ${replace("tar", "$real -cf - ./a; exit 2")}`,
      /did not come out: "b"/,
    ],
    ["stat misses a file", replace("stat", '$real "$@" | grep -v /b//; exit 1'), /deletes none/],
    ["git is broken", "echo [ >.git/config", /other branches.*bad config/],
  ])("is an error that costs no other work, when %s", async (_name, script, error) => {
    const run = await roundTrip(repositoryWith(), `echo 1 >a; ${script}`, { via: inPath });
    expect([run.changed, run.errors.join()]).toEqual([["a"], expect.stringMatching(error)]);
    expect(readFileSync(run.patch ?? "", "utf8")).toContain("+1");
  });

  it("is an error when the commits cannot be read, and the branch has the files", async () => {
    const top = repositoryWith();
    const failing = replace("git", 'case "$*" in *pack-objects*) exit 1 ;; esac; exec $real "$@"');
    const run = await roundTrip(top, `echo 1 >a; git commit -qam first; ${failing}`, {
      via: inPath,
    });
    expect((await run.keep("work")).errors).toEqual([expect.stringContaining("as one commit")]);
    expect(sh(top, "git show work:a")).toBe("1\n");
  });

  it("never takes a listing that was cut short for deletions", async () => {
    const via =
      (exec: Exec): Exec =>
      (request) =>
        exec(request.argv.at(-1) === "1" ? { ...request, onStdout() {} } : request);
    await expect(roundTrip(repositoryWith(), "true", { via })).rejects.toThrow(ConnectionLost);
  });
});
