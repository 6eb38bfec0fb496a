import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { StatusReport, TemplateStatus } from "../src/generated/types.js";
import { status } from "../src/index.js";
import { locatorFor, selectTemplate } from "../src/project/select.js";
import { matrixOf } from "../src/report/status/matrix.js";
import { repositoryOf, versionOf } from "../src/sandbox/proof/subject.js";
import { sandpact } from "./support/cli.js";
import {
  egressTo,
  type Files,
  folderWith,
  gatedFiles,
  gateFile,
  templateFiles,
  writeFiles,
} from "./support/files.js";
import { gitIn } from "./support/pull-request.js";
import { schemaErrors } from "./support/schemas.js";
import { digestShown } from "./support/shown.js";

const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();
const check = (verdict: string) => ({ check: "root", verdict, declared: "no", observed: "uid 0" });

/** Real boots are in test/slow/evidence.test.ts. These lines are written, to choose their times. */
function scene(files: Files = templateFiles("a")) {
  const [root, state] = [folderWith(files), folderWith()];
  const env = { XDG_STATE_HOME: state };
  mkdirSync(join(state, "sandpact"));
  const append = (text: string) => appendFileSync(join(state, "sandpact/runs.jsonl"), text);
  const line = async (verdict: string, days: number, subject = {}, more = {}) => {
    const own = { repository: root, asWritten: true, digest: await digestShown(root, "a") };
    const entry = { formatVersion: 1, command: "boot", time: daysAgo(days), template: "a" };
    const checks = [check(verdict)];
    return `${JSON.stringify({ ...entry, verdict, checks, subject: { ...own, ...subject }, ...more })}\n`;
  };
  const run = (...args: string[]) => sandpact(root, ["status", ...args], env);
  const log = async (...args: Parameters<typeof line>) => append(await line(...args));
  const report = async (...args: string[]) => {
    const { code, stdout } = await run("--json", ...args);
    const whole: StatusReport = JSON.parse(stdout);
    expect(schemaErrors("reports/status.schema.json", whole)).toBeNull();
    return { code, ...whole, ...whole.templates[0] };
  };
  return { root, env, append, line, log, run, report };
}

describe("proof", () => {
  it.each<[string, [string, number, object?, object?][], string]>([
    ["no boot", [], "none"],
    ["a held boot", [["held", 1]], "held"],
    [
      "a later broken boot",
      [
        ["held", 2],
        ["broken", 1],
      ],
      "broken",
    ],
    [
      "a later held boot, logged first",
      [
        ["held", 1],
        ["broken", 2],
      ],
      "held",
    ],
    [
      "a later error",
      [
        ["held", 2],
        ["error", 1, {}, { checks: [] }],
      ],
      "unproven",
    ],
    ["a verdict that its checks deny", [["held", 1, {}, { checks: [check("broken")] }]], "broken"],
    ["a boot with no checks", [["held", 1, {}, { checks: [] }]], "unproven"],
    ["another repository's", [["held", 1, { repository: "/elsewhere" }]], "none"],
    ["a narrowed or moved one", [["held", 1, { asWritten: false, digest: "0" }]], "none"],
    ["another version", [["held", 1, { digest: "0" }]], "stale"],
    ["an older release's line", [["held", 1, {}, { subject: undefined }]], "none"],
    ["a boot in the future", [["held", -1]], "unproven"],
    [
      "a broken boot after one in the future",
      [
        ["held", -1],
        ["broken", 1],
      ],
      "broken",
    ],
    [
      "a broken boot in the future",
      [
        ["held", 1],
        ["broken", -1],
      ],
      "broken",
    ],
    [
      "a held boot after one in the future",
      [
        ["broken", -1],
        ["held", 1],
      ],
      "held",
    ],
  ])("of %s", async (_, boots, proof) => {
    const { log, report } = scene();
    for (const boot of boots) await log(...boot);
    const code = proof === "held" ? 0 : 1;
    expect(await report("--max-age", "7")).toMatchObject({ proof, code, problems: [] });
    expect((await report()).code).toBe(0);
  });

  it("survives a reformatting, and not a change", async () => {
    const { root, log, report } = scene();
    await log("held", 1);
    appendFileSync(join(root, "templates/a/template.yaml"), "# A comment.\n");
    expect((await report()).proof).toBe("held");
    writeFiles(root, templateFiles("a", { compute: { timeoutSeconds: 60 } }));
    expect(await report()).toMatchObject({ proof: "stale", provenAt: expect.any(String) });
  });

  it.each(["compose.yaml", "Dockerfile"])(
    "is stale once a dev container's %s changes",
    async (name) => {
      const { root, log, report } = scene({
        ...templateFiles("a", { runtime: "devcontainer" }),
        "templates/a/devcontainer.json": '{ "dockerComposeFile": "compose.yaml", "service": "a" }',
        "templates/a/compose.yaml": "services:\n  a:\n    build: .\n",
        "templates/a/Dockerfile": "FROM one\n",
      });
      await log("held", 1, versionOf(selectTemplate(locatorFor({ cwd: root }), "a").template));
      expect((await report()).proof).toBe("held");
      appendFileSync(
        join(root, "templates/a", name),
        name === "Dockerfile" ? "USER 0\n" : "    user: root\n",
      );
      expect(await report("--max-age", "7")).toMatchObject({ code: 1, proof: "stale" });
    },
  );

  it("is overdue past --max-age, and is not asked of an archived template", async () => {
    const old = templateFiles("old", { status: "archived" }, "templates/archive");
    const { root, env, log, report } = scene({ ...templateFiles("a"), ...old });
    await log("held", 8);
    expect(await report("--max-age", "7")).toMatchObject({ code: 1, proof: "held", overdue: true });
    expect(await report("--max-age", "9")).toMatchObject({ code: 0, templates: [{ id: "a" }] });
    expect(await status({ cwd: root, env, maxAgeDays: 7 })).toMatchObject({ passed: false });
  });

  it("is in doubt after a damaged line that names it, until the next boot", async () => {
    const { append, line, log, report } = scene();
    append(`\ufeff${(await line("held", 3)).replace("\n", "\r\n")}null\n\0\0\n`);
    expect(await report()).toMatchObject({
      proof: "held",
      problems: [expect.stringContaining("2 damaged lines, from line 2 on")],
    });
    append(`${(await line("broken", 2)).slice(0, 110)}\n`);
    expect(await report("--max-age", "7")).toMatchObject({ code: 1, proof: "unproven" });
    await log("held", 1);
    expect((await report()).proof).toBe("held");
  });

  it("is found after many lines, and after one that is too long", async () => {
    const { append, line, log, report } = scene();
    append((await line("broken", 2)).repeat(5000));
    append(`${"x".repeat(17 * 2 ** 20)}\n`);
    await log("held", 1);
    expect(await report()).toMatchObject({ proof: "held", problems: [expect.any(String)] });
  });

  it.each(["{", "{}", "null", ""])("is in doubt beside the evidence %j", async (text) => {
    const { log, report } = scene({ ...templateFiles("a"), "e/a.json": text });
    await log("held", 1);
    expect(await report("--evidence", "e", "--max-age", "7")).toMatchObject({
      code: 1,
      proof: "unproven",
      problems: [expect.stringContaining("e/a.json is damaged")],
    });
  });
});

it.each([
  [{}, ["egress:a.test"], "approved", "@test/security"],
  [{ expires: "2026-01-02" }, ["egress:a.test"], "missing", null],
  [{ runtime: "docker" }, ["egress:a.test"], "missing", null],
  [{}, ["egress:b.test"], "missing", null],
])("a gate with %j for %j is %s", async (header, grants, approval, approvedBy) => {
  const { report } = scene({
    ...gatedFiles("a", ["a.test"]),
    ...gateFile("a", grants, { header }),
  });
  expect(await report()).toMatchObject({ grants: ["egress:a.test"], approval, approvedBy });
});

it("never shows a template that cannot be read as one with no grants", async () => {
  const { root, env, run, report } = scene(templateFiles("a", "id: ["));
  expect((await sandpact(root, ["boot", "a"], env)).code).toBe(1);
  expect(await report()).toMatchObject({ approval: "unknown", runtime: null, proof: "unproven" });
  for (const format of ["text", "markdown", "html"])
    expect((await run("--format", format)).stdout).toContain("not read in full");
});

it.each([
  [templateFiles("a"), ["--max-age", "soon"], "--max-age takes a whole number"],
  [templateFiles("a"), ["--evidence", "typo"], '--evidence "typo" is not a folder'],
  [{}, ["--max-age", "7"], "no active template"],
])("exits 2 on bad usage %#", async (files, args, message) => {
  const outcome = await scene(files).run(...args);
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

it.each([
  "https://bot:p@ss@Git.test/acme/app.git",
  "ssh://git@git.test:2222/acme/app",
  "git@git.test:acme/app.git",
  "https://git.test/acme/app/?token=secret",
])("knows the repository at %s by a name with no credentials", (origin) => {
  const top = folderWith({ "tools/notes.txt": "" });
  gitIn(top, "init");
  gitIn(top, "remote", "add", "origin", origin);
  expect(repositoryOf(join(top, "tools"))).toBe("git.test/acme/app//tools");
});

describe("markup in a template", () => {
  const MARKUP = `<img src=x onerror="alert(1)"> | [a](b) \`**c**`;
  const hostile = () =>
    scene({
      ...templateFiles("a", {
        description: MARKUP,
        trustEnvelope: {
          ...egressTo("a.test"),
          allowHostMounts: true,
          readOnlyMounts: ['/srv/"><img src=x>'],
        },
      }),
      ...gateFile("a", ["egress:a.test", 'mount:ro:/srv/"><img src=x>'], {
        header: { approvedBy: MARKUP },
      }),
      ...templateFiles("<img src=y>"),
    });

  it("is text in the page, which has no script and fetches nothing", async () => {
    const { run, log } = hostile();
    await log("broken", 1, {}, { checks: [{ ...check("broken"), observed: MARKUP }] });
    const { stdout } = await run("--format", "html");
    expect(stdout).not.toMatch(/<img|<script|<link|url\(|href="[^#]/);
    const text = stdout.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
    for (const shown of [`>${MARKUP}</p>`, `>${MARKUP}</td>`, `root (${MARKUP})`, "<img src=y>"])
      expect(text).toContain(shown);
    expect(text).toContain('<span>/srv/"><img src=x></span>');
  });

  it("stands in code spans in markdown, within its cell", async () => {
    const { run, log } = hostile();
    await log("broken", 1, {}, { checks: [{ ...check("broken"), observed: MARKUP }] });
    const { stdout } = await run("--format", "markdown");
    expect(stdout).toContain(`\`\` ${MARKUP.replace("|", "\\|")} \`\``);
    expect(stdout.replace(/(`+).*?(?<!`)\1(?!`)/g, "")).not.toMatch(/[<[*`]/);
  });
});

describe("the matrix", () => {
  const of = (...grants: string[][]) =>
    matrixOf(grants.map((each) => ({ grants: each }) as TemplateStatus));

  it("marks what a wider grant covers, and the widest way that each is held", () => {
    const { groups, rows } = of(
      ["egress:*", "mount:rw:/srv", "broker:K@a.test"],
      ["request:GET:a.test/x", "mount:ro:/srv/data", "secret:K", "root"],
      ["setup:egress:a.test"],
    );
    expect(groups.flatMap(({ names }) => names).join()).toBe("any host,a.test,K,/srv,/srv/data");
    expect(rows.map(({ marks, others }) => `${marks.join()} ${others}`)).toEqual([
      "open,open,brokered,rw,rw ",
      ",requests,readable,,ro root",
      ",setup,,, ",
    ]);
  });

  it("names each grant that it has no column for", () => {
    const { groups, rows } = of(Array.from({ length: 30 }, (_, index) => `egress:h${index}.test`));
    expect([groups[0]?.names.length, rows[0]?.others.length]).toEqual([12, 18]);
  });
});
