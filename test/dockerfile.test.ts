import { chmodSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { Invalid } from "../src/envelope/invalid.js";
import type { ImportReport, PlanReport } from "../src/generated/types.js";
import { loadTemplate } from "../src/index.js";
import { imagesIn, sourcesIn } from "../src/native/docker/dockerfile.js";
import { selectTemplate } from "../src/project/select.js";
import { imageOf } from "../src/registry/image.js";
import { Locator } from "../src/registry/locator.js";
import { DiskTree } from "../src/source/disk.js";
import { stagedTree } from "../src/source/staged.js";
import type { Tree } from "../src/source/tree.js";
import { reportOf, sandpact } from "./support/cli.js";
import { type Changes, type Files, folderWith, templateFiles } from "./support/files.js";
import { validated } from "./support/findings.js";
import { needsPosix } from "./support/posix.js";
import { PullRequest, QUIET } from "./support/pull-request.js";

const PINNED = `base@sha256:${"a".repeat(64)}`;
const TOKEN = `ghp_${"a1B2".repeat(9)}`;

const inFolder = (files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`templates/a/${name}`, text]));

const built = (changes: Changes = {}, files: Files = {}): Files => ({
  ...templateFiles("a", { runtime: "docker", baseImage: { dockerfile: "Dockerfile" }, ...changes }),
  ...inFolder({ Dockerfile: `FROM ${PINNED}\nCOPY bin /bin\n`, "bin/tool": "one\n", ...files }),
});

const CHILD = templateFiles("b", "id: b\nversion: 1.0.0\ndescription: A child.\nextends: a\n");

function digestIn(tree: Tree, id = "a") {
  const image = imageOf(selectTemplate(new Locator(tree), id).template);
  if (image instanceof Invalid) throw new Error(image.reason);
  return image;
}

async function planned(cwd: string, ...args: string[]) {
  const { report } = await reportOf<PlanReport>(cwd, ["plan", "a", ...args]);
  const row = (name: string) => report.enforcement.find(({ field }) => field === name);
  const { image, template } = report.options as { image?: string; template?: string };
  return { name: image ?? template, row };
}

async function messagesIn(cwd: string, ...args: string[]) {
  return (await validated(cwd, ...args)).findings.map(({ rule, message }) => `${rule}: ${message}`);
}

describe("baseImage.dockerfile", () => {
  test.each<[object, RegExp]>([
    [{}, /^schema-missing-key: "baseImage" lacks the required key "source"$/],
    [{ dockerfil: "Dockerfile" }, /^schema-unknown-key: .*"dockerfile"/],
    [{ dockerfile: "Dockerfile", source: "a" }, /"baseImage.source" cannot be given together/],
    [{ dockerfile: "Dockerfile", tag: "a" }, /"baseImage.tag" cannot be given together/],
    [{ dockerfile: "bin/../../Dockerfile" }, /^image-context: .* is outside/],
    [{ dockerfile: "/Dockerfile" }, /is outside/],
    [{ dockerfile: "dockerfile" }, /is not in the template's folder.*"Dockerfile"/],
    [{ dockerfile: "bin" }, /is a folder/],
    [{ dockerfile: "README.md" }, /own files/],
  ])("%j has one error", async (baseImage, message) => {
    const cwd = folderWith(built({ baseImage }));
    expect(await messagesIn(cwd)).toEqual([expect.stringMatching(message)]);
  });

  test("refuses a link, on disk and in the index", async () => {
    const { root } = new PullRequest(built()).link("templates/a/bin/out", "tool").commit();
    const refusal = ['image-context: the build context cannot hold "bin/out": it is a link'];
    expect([await messagesIn(root), await messagesIn(root, "--staged")]).toEqual([
      refusal,
      refusal,
    ]);
  });

  test("refuses a context past its limit", async () => {
    const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`f${index}`, ""]));
    expect(await messagesIn(folderWith(built({}, many)))).toEqual([
      expect.stringContaining("the limit is 1000 files"),
    ]);
  });

  test("takes 64 MiB in all, and no byte more", async () => {
    const root = folderWith(built({}, { "bin/tool": "", data: "" }));
    const at = (name: string) => join(root, "templates/a", name);
    const left = 64 * 2 ** 20 - statSync(at("Dockerfile")).size;
    truncateSync(at("data"), left);
    expect(await messagesIn(root)).toEqual([]);
    truncateSync(at("bin/tool"), 1);
    expect(await messagesIn(root)).toEqual([expect.stringContaining("the limit is 64 MiB in all")]);
  });

  test("reports an unpinned FROM and a secret where they stand, once for all children", async () => {
    const Dockerfile = Buffer.from("\ufeff# Tools\r\nFROM debian:13\r\n", "utf16le");
    const cwd = folderWith({ ...built({}, { Dockerfile, npmrc: `\ntoken=${TOKEN}` }), ...CHILD });
    const report = await validated(cwd);
    expect(report.places).toEqual([
      "image-unpinned templates/a/Dockerfile:2:1",
      "secret-value templates/a/npmrc:2:7",
    ]);
    expect(JSON.stringify(report)).not.toContain(TOKEN.slice(4));
  });
});

describe("the context's digest", () => {
  test("is the same on disk, in git and for a child", () => {
    const request = new PullRequest(built({}, { ".gitignore": "*.log\n" }), CHILD);
    chmodSync(join(request.root, "templates/a/bin/tool"), 0o700);
    request.write(inFolder({ "kept.log": "" })).git("add", "--force", "templates/a/kept.log");
    const { root } = request.commit().write(inFolder({ "bin/other.log": "" }));
    const digest = digestIn(new DiskTree(root));
    expect(digest).toMatch(/^sha256:[\da-f]{64}$/);
    expect([digestIn(stagedTree(root)), digestIn(stagedTree(root), "b")]).toEqual([digest, digest]);
  });

  test("follows all that a build is sent, and nothing else", () => {
    needsPosix("files' modes");
    const request = new PullRequest(built({}, { Other: "FROM scratch" }));
    const after = (files: Files) => digestIn(new DiskTree(request.write(files).root));
    const first = after({});
    expect(after(inFolder({ "README.md": "Other.", "trust-gate-v1.md": "" }))).toBe(first);
    chmodSync(join(request.root, "templates/a/bin/tool"), 0o755);
    const others = [
      after({}),
      after(inFolder({ "bin/tool": "two\n" })),
      after(inFolder({ "bin/README.md": "" })),
      after(inFolder({ ".dockerignore": "bin" })),
      after(templateFiles("a", { runtime: "docker", baseImage: { dockerfile: "Other" } })),
    ];
    expect(new Set([first, ...others]).size).toBe(6);
  });
});

describe("plans", () => {
  test("name the image by its content, and on E2B by its size too", async () => {
    const cwd = folderWith(built());
    const { name } = await planned(cwd);
    expect(name).toBe(`localhost/sandpact-a:${digestIn(new DiskTree(cwd))?.slice(7, 47)}`);
    expect((await planned(cwd, "--runtime", "podman")).name).toBe(name);
    expect((await loadTemplate("a", { cwd })).template.baseImage?.source).toBe(name);

    const e2b = await planned(cwd, "--runtime", "e2b");
    const smaller = await planned(cwd, "--runtime", "e2b", "--set", "compute.cpu=1");
    expect(e2b.name).toMatch(/^sandpact-a-[\da-f]{40}$/);
    expect(smaller.name).not.toBe(e2b.name);
    expect([smaller.row("cpu")?.status, e2b.row("memory")?.status]).toEqual([
      "enforced",
      "enforced",
    ]);
  });

  test("of other runtimes say what to do, or take the default with --runtime", async () => {
    expect(await messagesIn(folderWith(built({ runtime: "bubblewrap" })))).toContainEqual(
      expect.stringMatching(/^runtime-unsupported: image .* name it in baseImage.source/),
    );
    const { stdout } = await sandpact(folderWith(built()), [
      "plan",
      "a",
      "--runtime",
      "bubblewrap",
    ]);
    expect(stdout).toContain("instead of the image from Dockerfile");
  });
});

test("diff lists a change to the context, for a child too", async () => {
  needsPosix("files' modes");
  const request = new PullRequest(built({}, { old: "" }), CHILD);
  expect(await request.diff()).toMatchObject(QUIET);
  request.write(inFolder({ Dockerfile: "FROM other", new: "" })).remove("templates/a/old");
  chmodSync(join(request.root, "templates/a/bin/tool"), 0o755);
  const { changed, report } = await request.diff();
  const lines = [
    expect.stringMatching(/^image: Dockerfile \(sha256:.* > Dockerfile \(sha256:/),
    `FROM: ${PINNED} > other`,
    expect.stringMatching(/^Dockerfile in the build context/),
    "bin/tool in the build context: mode 644 > mode 755",
    "new in the build context: null > added",
    "old in the build context: present > null",
  ];
  expect(changed).toEqual([...lines, ...lines]);
  expect(new Set(report.changed.map(({ template }) => template))).toEqual(new Set(["a", "b"]));
});

test("new --from and archive keep the context", async () => {
  const cwd = folderWith({ ...built(), ...CHILD });
  chmodSync(join(cwd, "templates/a/bin/tool"), 0o755);
  expect((await sandpact(cwd, ["new", "c", "--from", "b"])).code).toBe(0);
  expect((await sandpact(cwd, ["archive", "c"])).code).toBe(0);
  expect(digestIn(new DiskTree(cwd), "c")).toBe(digestIn(new DiskTree(cwd)));
});

test("a Dockerfile's images and sources", () => {
  const text = [
    "ARG BASE=one:1",
    "FROM --platform=linux/amd64 $BASE AS Tools",
    "ENV BASE=no DIR=etc",
    'COPY --chown=1:1 ["a b", "$DIR/*.conf", "/to/"]',
    "FROM tools",
    "COPY --from=0 /x /x",
    "COPY --from=two /y /y",
    "ADD https://files.test/z \\\n  z.tar /",
    "COPY <<END /file\nFROM no\nEND",
    "RUN --mount=type=cache,target=/c --mount=source=lock,target=/l --mount=from=three,target=/t make",
    "FROM scratch",
    "FROM $BASE",
  ].join("\n");
  expect(imagesIn(text).map(({ name }) => name)).toEqual(["one:1", "two", "three", "one:1"]);
  expect(sourcesIn(text)).toEqual(["a b", "etc/*.conf", "z.tar", "lock"]);
});

describe("import", () => {
  async function imported(files: Files) {
    const cwd = folderWith(files);
    if ("box/run.sh" in files) chmodSync(join(cwd, "box/run.sh"), 0o755);
    const [file = ""] = Object.keys(files);
    const { report } = await reportOf<ImportReport>(cwd, ["import", file, "--id", "a"]);
    const names = report.files.map((path) => path.replace("templates/a/", ""));
    const carried = names.filter((name) => !/^(?:README|template|trust-gate)/.test(name)).sort();
    const left = report.leftOver.map(({ cause }) => cause);
    return { folder: join(cwd, "templates/a"), report, carried, left };
  }
  const compose = (build: unknown) => ({
    "compose.yaml": stringify({ services: { a: { build } } }),
  });

  test("carries a Dockerfile with what it copies", async () => {
    needsPosix("files' modes");
    const { folder, carried, left, report } = await imported({
      ...compose("box"),
      "box/Dockerfile": `FROM ${PINNED}\nCOPY *.sh ./etc/ /\n`,
      "box/.dockerignore": "etc/b",
      "box/run.sh": "",
      "box/etc/a": "",
      "box/unused": "",
    });
    expect(carried).toEqual([".dockerignore", "Dockerfile", "etc/a", "run.sh"]);
    expect([left, report.findings]).toEqual([[], []]);
    expect(statSync(join(folder, "run.sh")).mode & 0o100).toBe(0o100);
    expect(readFileSync(join(folder, "template.yaml"), "utf8")).toContain("dockerfile: Dockerfile");
  });

  test("names what it cannot carry", async () => {
    const { carried, left } = await imported({
      ...compose({ target: "dev" }),
      Dockerfile: "FROM a AS dev\nCOPY . gone npmrc README.md /\n",
      npmrc: TOKEN,
      "README.md": "",
    });
    expect(carried).toEqual(["Dockerfile"]);
    expect(left.join("\n")).toMatch(
      /"\." .* whole project.*\n"gone" .* no file.*\n"npmrc" .* secret\n"README.md" .*\n.*write it into/,
    );
  });

  test("carries E2B's Dockerfile, at its size", async () => {
    const { carried, report } = await imported({
      "e2b.toml": "cpu_count = 4",
      "e2b.Dockerfile": `FROM ${PINNED}`,
    });
    expect([carried, report.findings]).toEqual([["e2b.Dockerfile"], []]);
  });

  test("leads from a firewall inside to sandpact build", async () => {
    const config = { build: { dockerfile: "Dockerfile" }, capAdd: ["NET_ADMIN"] };
    const { report } = await imported({
      ".devcontainer/devcontainer.json": JSON.stringify(config),
      ".devcontainer/Dockerfile": "FROM a\nCOPY init.sh /",
      ".devcontainer/init.sh": "",
    });
    expect(report.firewall?.steps.join("\n")).toMatch(
      /Dockerfile and init.sh from \.devcontainer\/.*sandpact build a-agent/s,
    );
  });
});
