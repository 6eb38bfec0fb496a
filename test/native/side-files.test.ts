// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the formats' own variables
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { findNativeFiles, readNativeFiles } from "../../src/native/discover.js";
import { DiskTree } from "../../src/source/disk.js";
import { labelOf } from "../../src/source/tree.js";
import { sandpact } from "../support/cli.js";
import { askedFor, repositoryWith } from "../support/container-files.js";
import { feature } from "../support/devcontainer.js";
import type { Files } from "../support/files.js";
import { PullRequest } from "../support/pull-request.js";

const app = (keys: string, others = "") => `services: { app: { image: a, ${keys} }, ${others} }\n`;
const DATA = app("volumes: ['${DATA:-./data}:/data']");
const PRIVILEGED = "services: { app: { privileged: true } }";
const devcontainer = (config: object) => ({
  ".devcontainer/devcontainer.json": JSON.stringify(config),
});

function foundIn(root: string) {
  const tree = new DiskTree(root);
  return readNativeFiles(tree, findNativeFiles(tree, [root]));
}

/** What each sandbox of a repository asks for, after its file and its name. */
function grantsIn(root: string): string[] {
  return foundIn(root).flatMap(({ file, sandboxes }) =>
    sandboxes.map((each) => [file.label, each.name, ...askedFor(each)].filter(Boolean).join(" ")),
  );
}
const grantsWith = (files: Files) => grantsIn(repositoryWith(files));

describe("a variable of .env", () => {
  it.each([
    ["DATA=/", "host:engine-socket mount:rw:/ unresolved:${DATA}"],
    ["\ufeffexport DATA: '/etc' # note\r\n", "mount:rw:/etc unresolved:${DATA}"],
    ["DATA=./a\nDATA=/srv\nDATA", "mount:rw:/srv unresolved:${DATA}"],
    ["A=`\nDATA=/srv\nB=`", "mount:rw:/srv unresolved:${DATA}"],
    ["DATA=${UNSET:+./data}/srv", "mount:rw:/srv unresolved:${DATA} unresolved:${UNSET}"],
    ["DATA=", "mount:rw:./data unresolved:${DATA}"],
    ['TOP=/var\nDATA="${TOP}/lib"', "mount:rw:/var/lib unresolved:${DATA} unresolved:${TOP}"],
    ["HOME=./a\nDATA=$HOME/.ssh", "mount:rw:~/.ssh unresolved:${DATA}"],
    ["DATA=${OTHER}/", "unresolved:${DATA} unresolved:mount:rw:${OTHER}/"],
    ["A_TOKEN=/hush\nDATA=$A_TOKEN", "unresolved:${DATA} unresolved:mount:rw:${A_TOKEN}"],
    ["DATA=/a\nCOMPOSE_DISABLE_ENV_FILE=1", "unresolved:mount:rw:${DATA}"],
  ])("%j shapes a mount", (text, grants) => {
    expect(grantsWith({ "compose.yaml": DATA, ".env": text })).toEqual([
      `compose.yaml app ${grants}`,
    ]);
  });

  it("that doubles without end is unknown", () => {
    const text = `DATA=/a\n${"DATA=$DATA$DATA\n".repeat(200)}`;
    expect(grantsWith({ "compose.yaml": DATA, ".env": text })[0]).toMatch(
      /^.*unresolved:mount:rw:.{1,5000}$/,
    );
  });

  it.each([
    ["privileged: '${P:-${Q}}'", "P=true", "host:privileged unresolved:${P}"],
    ["pid: '${P:+host}'", "P=", "unresolved:${P}"],
    ["user: '${U:-1000}'", "U=0", "root unresolved:${U}"],
    ["environment: [A, 'B=$C']", "A=$GH_TOKEN\nC=${NPM_TOKEN}", "secret:GH_TOKEN secret:NPM_TOKEN"],
    [
      "env_file: .env",
      "GH_TOKEN\nA=$NPM_TOKEN\nB='$C_TOKEN'\nD_TOKEN=a$myKey",
      "secret:GH_TOKEN secret:NPM_TOKEN unresolved:env_file:.env",
    ],
  ])("decides %s", (keys, text, grants) => {
    expect(grantsWith({ "compose.yaml": app(keys), ".env": text })).toEqual([
      `compose.yaml app ${grants}`,
    ]);
  });

  it.each<[string, Files, string]>([
    ["a file below", { "sub/compose.yaml": DATA }, "./sub/data"],
    [
      "an include",
      { "compose.yaml": "include: [sub/a.yml]", "sub/a.yml": DATA, "sub/.env": "DATA=/b" },
      "/a",
    ],
    [
      "an include's own",
      { "x/compose.yaml": "include: [../sub/a.yml]", "sub/a.yml": DATA, "sub/.env": "DATA=/b" },
      "/b",
    ],
    [
      "an include's env_file",
      {
        "x/compose.yaml": "include: [{ path: a.yml, env_file: [b, c] }]",
        "x/a.yml": DATA,
        "x/b": "DATA=/b",
        "x/c": "DATA=/c",
      },
      "/c",
    ],
    [
      "extends",
      {
        "compose.yaml": app("extends: { file: sub/a.yml, service: app }"),
        "sub/a.yml": DATA,
        "sub/.env": "DATA=/b",
      },
      "/a",
    ],
    [
      "a dev container",
      {
        ...devcontainer({ dockerComposeFile: "a.yml", service: "app" }),
        ".devcontainer/a.yml": DATA,
        ".devcontainer/.env": "DATA=/b",
      },
      "/b",
    ],
  ])("comes from where compose looks, for %s", (_, files, path) => {
    expect(grantsWith({ ".env": "DATA=/a", ...files })).toEqual([
      expect.stringContaining(`mount:rw:${path} `),
    ]);
  });

  it("is not taken from a file that git ignores, by its name or through a link", () => {
    const root = repositoryWith({
      ...{ ".gitignore": "/.env\n", ".env": 'DATA=/hush\nCOMPOSE_FILE="', "compose.yaml": DATA },
      ...{ "a/compose.yaml": DATA, "b/compose.yaml": DATA, "shared.txt": "DATA=/srv" },
    });
    symlinkSync("../.env", join(root, "a/.env"));
    symlinkSync("../shared.txt", join(root, "b/.env"));
    expect(grantsIn(root).map((line) => line.split(" ")[2])).toEqual([
      "mount:rw:./a/data",
      "mount:rw:/srv",
      "mount:rw:./data",
    ]);
    expect(
      foundIn(root).flatMap(({ inputs = [], problems }) => [...inputs, ...problems]),
    ).toHaveLength(1);
  });

  it("starts the sidecars of COMPOSE_PROFILES", () => {
    const files = {
      ...devcontainer({ dockerComposeFile: "../a.yml", service: "app" }),
      "a.yml": app("", "b: { profiles: [b] }, c: { profiles: [c] }"),
    };
    const counts = ["", "x, b", "*", "$ANY"].map(
      (list) => grantsWith({ ...files, ".env": `COMPOSE_PROFILES=${list}` }).length,
    );
    expect(counts).toEqual([1, 2, 3, 3]);
  });
});

describe("COMPOSE_FILE", () => {
  it.each<[string, Files, string[]]>([
    ["compose.yaml:extra.yml", { "compose.yaml": app("") }, ["compose.yaml app host:privileged"]],
    [
      "extra.yml,compose.yaml\nCOMPOSE_PATH_SEPARATOR=,",
      { "compose.yaml": app("") },
      ["compose.yaml app host:privileged"],
    ],
    [
      "sub/compose.yml:extra.yml",
      { "sub/compose.yml": DATA, "sub/.env": "DATA=./b" },
      ["sub/compose.yml app host:privileged mount:rw:./sub/b unresolved:${DATA}"],
    ],
    ["stack:extra.yml", { stack: app("") }, [".env app host:privileged"]],
    ["extra.yml", { "compose.yaml": app("") }, [".env app host:privileged", "compose.yaml app"]],
    [
      "compose.yaml:absent.yml",
      { "compose.yaml": app("") },
      ["compose.yaml app unresolved:absent.yml", "extra.yml app host:privileged"],
    ],
    ["${WHICH:-extra.yml}", {}, [".env app host:privileged unresolved:extra.yml"]],
    ["../outside.yml", {}, [".env unresolved:../outside.yml", "extra.yml app host:privileged"]],
    ["", { "compose.yaml": app("") }, ["compose.yaml app", "extra.yml app host:privileged"]],
    [
      "extra.yml",
      devcontainer({ dockerComposeFile: [], service: "app" }),
      [
        ".devcontainer/devcontainer.json app host:privileged unresolved:COMPOSE_FILE",
        ".env app host:privileged",
      ],
    ],
  ])("=%j", (list, files, grants) => {
    expect(
      grantsWith({ ".env": `COMPOSE_FILE=${list}\n`, "extra.yml": PRIVILEGED, ...files }),
    ).toEqual(grants);
  });
});

describe("a side file that cannot be read", () => {
  const LARGE = "#\n".repeat(600_000);
  it.each<[Files, string[]]>([
    [{ "compose.yaml": DATA, ".env": 'A="hush' }, [".env"]],
    [{ "compose.yaml": DATA, ".env": `${LARGE}DATA=/` }, [".env"]],
    [{ ".env": `${LARGE}COMPOSE_FILE=a.yml` }, [".env"]],
    [{ ".env": `COMPOSE_FILE=${"a.yml:".repeat(65)}`, "a.yml": DATA }, [".env"]],
    [{ ".env": 'A="a" b\nCOMPOSE_FILE=a.yml' }, [".env"]],
    [{ "compose.yaml": app("env_file: a"), a: "hush hush" }, ["a"]],
    [{ "compose.yaml": app("build: ."), Dockerfile: LARGE }, ["Dockerfile"]],
    [{ "compose.yaml": app("env_file: [{ path: a, format: raw }]"), a: 'A="' }, []],
    [{ ".env": 'OF_ANOTHER_TOOL="' }, []],
    [{ "compose.yaml": DATA, ".env/bin/python": "" }, []],
  ])("is a problem where it is needed: %#", (files, names) => {
    const problems = foundIn(repositoryWith(files)).flatMap((each) => each.problems);
    expect(problems.map(({ at }) => [at.file.label, at.file.text.trim()])).toEqual(
      names.map((name) => [name, ""]),
    );
  });
});

it.each<[object, string[]]>([
  [
    { image: "a", runArgs: ["--env-file", "${localWorkspaceFolder}/a.env", "--env-file=own.env"] },
    ["a.env"],
  ],
  [{ image: "a", securityOpt: ["seccomp=profile.json"] }, ["profile.json"]],
  [
    { image: "a", initializeCommand: { a: "cd scripts && sh 'a b.sh'", b: ["make", "x"] } },
    ["GNUmakefile", "scripts/a b.sh"],
  ],
  [
    { image: "a", initializeCommand: 'bash "${localWorkspaceFolder}"/scripts/c.sh;true' },
    ["scripts/c.sh"],
  ],
  [
    { image: "a", features: { "./f": {} } },
    [".devcontainer/f/install.sh", ".devcontainer/f/lib/a"],
  ],
  [
    { build: { dockerfile: "D", context: ".." } },
    [".devcontainer/D.dockerignore", ".dockerignore"],
  ],
])("%j is fed by %j", (config, names) => {
  const others = [
    "a.env",
    "own.env",
    "profile.json",
    "GNUmakefile",
    "scripts/a b.sh",
    "scripts/c.sh",
    ".dockerignore",
  ];
  const inside = ["f/lib/a", "D", "D.dockerignore", "devcontainer-lock.json"].map(
    (name) => `.devcontainer/${name}`,
  );
  const root = repositoryWith({
    ...Object.fromEntries([...others, ...inside].map((name) => [name, ""])),
    ...{ ".gitignore": "own.env", ...feature(".devcontainer/f", {}), ...devcontainer(config) },
  });
  const inputs = foundIn(root).flatMap(({ inputs = [], parts }) =>
    inputs.filter(({ path }) => !parts.includes(path)),
  );
  expect(inputs.map(({ path }) => labelOf({ cwd: root }, path)).sort()).toEqual(
    [".devcontainer/devcontainer-lock.json", ...names].sort(),
  );
});

describe("diff", () => {
  it("refuses a mount of / that a new .env makes, before and after it is committed", async () => {
    const change = new PullRequest({ "compose.yaml": DATA }).write({ ".env": "DATA=/" });
    const refused = {
      code: 1,
      widened: expect.arrayContaining([expect.stringMatching(/ mount:rw:\/(?: |$)/)]),
    };
    expect(await change.diff()).toMatchObject(refused);
    expect(await change.commit().diff()).toMatchObject(refused);
  });

  it("counts a .env that is tracked despite .gitignore on both sides, and an ignored one on neither", async () => {
    const change = new PullRequest({
      "compose.yaml": DATA,
      ".gitignore": ".env",
      ".env": "DATA=/",
    });
    const quiet = { code: 0, widened: [], changed: [] };
    expect(await change.diff()).toMatchObject(quiet);
    change.git("add", "--force", ".env");
    expect(await change.commit().diff()).toMatchObject({ code: 1 });
    change.git("branch", "--force", "main");
    expect(await change.diff()).toMatchObject(quiet);
  });

  it("lists an edit to a chosen layer, though a dev container has the main one as its part", async () => {
    const change = new PullRequest(
      devcontainer({ dockerComposeFile: "../compose.yaml", service: "app" }),
      {
        ...{
          "compose.yaml": app(""),
          ".env": "COMPOSE_FILE=compose.yaml:extra.yml",
          "extra.yml": app(""),
        },
      },
    );
    const { report } = await change.write({ "extra.yml": PRIVILEGED }).diff();
    expect(JSON.stringify([report.widened, report.changed])).toContain("privileged");
  });

  it("prints no secret of .env, and neither does audit", async () => {
    const keys =
      "image: $A_TOKEN, user: $A_TOKEN, volumes: ['$B:/b'], devices: [$URL], provider: { type: $B }, env_file: .env";
    const change = new PullRequest({ "compose.yaml": app("") }).write({
      "compose.yaml": `services: { app: { ${keys} } }`,
      ".env":
        'A_TOKEN=hush$hushKey\nB=/$A_TOKEN\nURL=pg://a:hush@db\nOTHER=hush\nCOMPOSE_FILE=compose.yaml:$B\nC="hush" hush',
    });
    for (const command of [["audit"], ["diff", "--base=main"]]) {
      for (const format of ["text", "json"]) {
        const args = [...command, `--format=${format}`];
        const { code, stdout, stderr } = await sandpact(change.root, args);
        expect([code, stdout]).toEqual([1, expect.stringContaining("A_TOKEN")]);
        expect(stdout + stderr).not.toContain("hush");
      }
    }
  });
});
