// What a release stored still opens whole. Only commands and schemas are used, so any src/ will do.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Ajv } from "ajv";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { BIN, CHECKOUT, execute } from "./support/cli.js";
import { folderWith, writeFiles } from "./support/files.js";
import { needsPosix } from "./support/posix.js";
import { gitIn } from "./support/pull-request.js";

const STORED = join(import.meta.dirname, "released/stored");
const namesIn = (folder: string, ending: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => name.slice(0, -ending.length));
const NAMES = namesIn(STORED, ".stored");

const stored = (name: string) => readFileSync(join(STORED, `${name}.stored`), "utf8");
const storedReport = (name: string) => JSON.parse(stored(`reports/${name}.json`));
const linesOf = (log: string) =>
  log
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** The user's repository, at the very commit that the runs were saved against. */
function restored() {
  const home = folderWith(Object.fromEntries(NAMES.map((name) => [name, stored(name)])));
  const cwd = join(home, "app");
  gitIn(cwd, "init", "--initial-branch=main");
  gitIn(cwd, "add", "--all");
  gitIn(cwd, "write-tree");
  gitIn(cwd, "reset", gitIn(cwd, "hash-object", "-w", "-t", "commit", "../commit").trim());
  const env = {
    PATH: process.env.PATH,
    XDG_STATE_HOME: join(home, "state"),
    SANDPACT_LOG: join(home, "state/calls.jsonl"),
  };
  const run = (...args: string[]) => execute(process.execPath, [BIN, ...args], { cwd, env });
  const read = (name: string) => readFileSync(join(cwd, name), "utf8");
  return {
    cwd,
    run,
    read,
    edit: (name: string, from: string, to: string) =>
      writeFiles(cwd, { [name]: read(name).replace(from, to) }),
    async json(...args: string[]) {
      const { code, stdout, stderr } = await run(...args, "--json");
      expect(stdout, stderr).not.toBe("");
      return { code, ...JSON.parse(stdout) };
    },
  };
}

type Fields = Record<string, string>;
const keyOf = ({ rule, file, subject }: Fields) => `${rule} ${file} ${subject}`;
const errorsOf = ({ findings }: { findings: Fields[] }) =>
  findings.filter(({ severity }) => severity === "error").map(keyOf);

describe("the registry", () => {
  it("passes by its gates and its waiver", async () => {
    const { files } = storedReport("validate");
    const summary = { errors: 0, waived: 1 };
    expect(await restored().json("validate")).toMatchObject({ code: 0, files, summary });
  });

  it.each(["builder", "reviewer", "triage"])("gives %s the same fields and grants", async (id) => {
    const { template, grants } = storedReport(`show.${id}`);
    expect(await restored().json("show", id)).toMatchObject({ code: 0, template, grants });
  });

  it("is planned as approved, and searched", async () => {
    const { json } = restored();
    expect(await json("plan", "reviewer")).toMatchObject({ code: 0, approved: true });
    const { passages } = await json("recall", "incoming issues");
    expect(passages[0]).toMatchObject({ file: "templates/triage/template.json" });
  });

  it("passes its golden cases", async () => {
    expect(await restored().json("golden")).toMatchObject({ code: 0, ...storedReport("golden") });
  });

  it("is a base that passes no change, and refuses what the release refused", async () => {
    const { json, edit } = restored();
    const unchanged = { code: 0, widened: [], narrowed: [], changed: [] };
    expect(await json("diff", "--base", "main")).toMatchObject(unchanged);
    edit("templates/reviewer/template.yaml", "REVIEW_TOKEN", "REVIEW_TOKEN, DEPLOY_TOKEN");
    edit("compose.yaml", "pid: host", "ipc: host");
    const report = await json("diff", "--base", "main");
    expect(report.code).toBe(1);
    expect(errorsOf(report)).toEqual(expect.arrayContaining(errorsOf(storedReport("diff"))));
  });
});

describe("the waivers that audit recorded", () => {
  it("are all in use, and still hide all that they hid", async () => {
    const { code, findings } = await restored().json("audit");
    const hidden = new Set(parse(stored("app/sandpact.yaml")).waivers.map(keyOf));
    const isBack = (finding: Fields) => hidden.has(keyOf(finding));
    const isOfWaiver = ({ rule }: Fields) => rule?.startsWith("waiver-");
    expect([findings.filter(isOfWaiver), findings.filter(isBack), code]).toEqual([[], [], 0]);
  });

  it("name subjects that audit still reports", async () => {
    const { findings } = await restored().json("audit", "--no-waivers");
    const released = storedReport("audit.unwaived").findings;
    expect(findings.map(keyOf)).toEqual(expect.arrayContaining(released.map(keyOf)));
  });

  it.each([
    ["another port", '"8080:80"', '"8080:80", "22:22"', "audit-policy compose.yaml ingress:22"],
    [
      "another service",
      "image: web:1",
      "image: web:1\n    privileged: true",
      "audit-privileged compose.yaml host:privileged",
    ],
  ])("do not hide %s", async (_name, from, to, error) => {
    const { json, edit } = restored();
    edit("compose.yaml", from, to);
    expect(errorsOf(await json("audit"))).toContain(error);
  });
});

describe("the saved runs", () => {
  const [, flagged, edits] = storedReport("review").runs;

  it("are listed as they were", async () => {
    expect(await restored().json("review")).toMatchObject({ code: 0, ...storedReport("review") });
  });

  it("are shown with their flags and patch", async () => {
    const { code, stdout } = await restored().run("review", "show", flagged.id);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/code owners.*\+\* @acme\/all/s)]);
  });

  it("are applied whole, and dropped", async () => {
    const { cwd, run, json, read } = restored();
    expect(gitIn(cwd, "rev-parse", "HEAD").trim()).toBe(edits.base);
    expect(await run("review", "apply", edits.id)).toMatchObject({ code: 0 });
    expect(gitIn(cwd, "status", "--porcelain")).toBe(
      " M notes.txt\n D old.txt\n?? data.bin\n?? tool.sh\n",
    );
    expect([read("notes.txt"), read("data.bin")]).toEqual(["one\ntwo\n", "\x00\x01\x02"]);
    needsPosix("files' modes");
    expect(statSync(join(cwd, "tool.sh")).mode & 0o100).not.toBe(0);
    await run("review", "drop", edits.id);
    expect((await json("review")).runs).toHaveLength(2);
  });
});

it("both logs keep their lines, and take new ones", async () => {
  const { run, read } = restored();
  // An archived template is refused, so nothing starts.
  await run("boot", "templates/archive/retired", "--canary", "http://127.0.0.1:1");
  for (const name of ["state/sandpact/runs.jsonl", "state/calls.jsonl"]) {
    const added = expect.objectContaining({ formatVersion: 1, command: "boot" });
    expect(linesOf(read(`../${name}`))).toEqual([...linesOf(stored(name)), added]);
  }
});

describe("today's schemas accept", () => {
  const folder = join(CHECKOUT, "schema");
  const idOf = (name: string) => `${pathToFileURL(join(folder, name))}.schema.json`;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  for (const name of namesIn(folder, ".schema.json"))
    ajv.addSchema(JSON.parse(readFileSync(new URL(idOf(name)), "utf8")), idOf(name));
  const faultsOf = (name: string, value: unknown) =>
    ajv.validate(idOf(name), value) ? [] : ajv.errors;

  it.each(NAMES.filter((name) => name.startsWith("reports/")))("%s", (name) => {
    expect(faultsOf(name.replace(/\..*/, ""), JSON.parse(stored(name)))).toEqual([]);
  });

  it("each run's record, and the lines of the logs", () => {
    const records = NAMES.filter((name) => name.endsWith("run.json")).map(stored);
    const boots = linesOf(stored("state/sandpact/runs.jsonl"))
      .filter(({ command }) => command === "boot")
      .map((line) => ({ ...line, findings: [] }));
    expect([records.length, boots.length]).toEqual([3, 1]);
    expect(
      [
        ...records.flatMap((text) => faultsOf("run-record", JSON.parse(text))),
        ...linesOf(stored("state/calls.jsonl")).flatMap((line) => faultsOf("log-entry", line)),
        faultsOf("reports/boot", { ...storedReport("boot"), results: boots }),
      ].flat(),
    ).toEqual([]);
  });
});
