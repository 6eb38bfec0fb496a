import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { type Files, folderWith } from "../../../test/support/files.js";
import { layOut } from "../../../test/support/layout.js";
import { needsPosix } from "../../../test/support/posix.js";
import type { ResolvedMount } from "../../runtimes/driver.js";
import { BASE_ENV } from "../../runtimes/support/bubblewrap/plan.js";
import { toolMounts } from "./mounts.js";

interface Scene {
  readonly names?: readonly string[];
  /** The caller's. `~` is the home. */
  readonly env?: Record<string, string>;
  readonly templateEnv?: Record<string, string>;
  readonly required?: boolean;
  readonly declared?: (home: string) => Pick<ResolvedMount, "guestPath" | "realPath">;
}

/** What the tool `it` gets from a home with these files, a checkout in `repo` and a writable mount of `shared`. */
function shown(
  files: Files,
  { names = ["it"], env = {}, templateEnv = {}, required, declared }: Scene = {},
) {
  needsPosix("a host that can run bubblewrap");
  const home = folderWith();
  layOut(home, files);
  const expanded = Object.entries(env).map(([name, value]) => [name, value.replaceAll("~", home)]);
  const host = {
    env: { ...Object.fromEntries(expanded), HOME: home },
    home,
    cwd: join(home, "repo"),
    checkouts: [join(home, "repo")],
    writable: [join(home, "shared")],
  };
  const spec = {
    hostTools: names,
    tools: names.map((name) => ({ name, required })),
    env: templateEnv,
  };
  const path = { base: ".", up: 0, segments: ["data"] } as const;
  const others = declared ? [{ ...declared(home), path, mode: "ro" as const }] : [];
  const short = (text: string) => text.replaceAll(`${home}/`, "");
  try {
    const { mounts, links = [], notes, variables } = toolMounts(spec, others, host);
    for (const mount of mounts)
      expect(mount).toMatchObject({ mode: "ro", guestPath: mount.realPath });
    return {
      mounts: mounts.map(({ realPath }) => short(realPath)).sort(),
      links: links.map(({ path }) => short(path)).sort(),
      path: short(variables.PATH ?? "").replace(BASE_ENV.PATH, "SYSTEM"),
      userBase: variables.PYTHONUSERBASE && short(variables.PYTHONUSERBASE),
      notes: notes.map(short),
    };
  } catch (error) {
    if (Object(error).code !== "refused") throw error;
    return { refusal: short(Object(error).message) };
  }
}

/** A 64-bit ELF file with only what names a library, and where to look for it. */
function nativeNeeding(library: string, runPath: string): Buffer {
  const strings = `\0${library}\0${runPath}\0`;
  const header = [0, 0, 0, 0, 64, 0, 0, 2];
  const segments = [1, 0, 0, 0, 4096, 0, 0, 2, 176, 176, 0, 48, 0, 0];
  const dynamic = [1, 1, 29, library.length + 2, 5, 224];
  const words = Buffer.from(
    BigUint64Array.from([...header, ...segments, ...dynamic], BigInt).buffer,
  );
  words.write("\x7fELF\x02\x01", "latin1");
  return Buffer.concat([words, Buffer.from(strings)]);
}

const NODE = ".nvm/versions/node/v20.9.0";
const NVM = {
  [`${NODE}/bin/node`]: "",
  [`${NODE}/bin/npm`]: "-> ../lib/node_modules/npm/bin/npm-cli.js",
  [`${NODE}/bin/it`]: "-> ../lib/node_modules/@acme/it/cli.js",
  [`${NODE}/etc/npmrc`]: "",
  [`${NODE}/lib/node_modules/npm/bin/npm-cli.js`]: "#!/usr/bin/env node\n",
  [`${NODE}/lib/node_modules/@acme/it/cli.js`]: "#!/usr/bin/env -S -u X A=b node --flag\r\n",
  ".nvm/versions/node/v22.1.0/bin/node": "",
};
const PYENV = {
  ".pyenv/shims/it":
    '#!/usr/bin/env bash\nexec "@TOP@/.pyenv/libexec/pyenv" exec "$program" "$@"\n',
  ".pyenv/versions/3.1.4/bin/it": "",
  ".pyenv/versions/3.12.1/bin/it": "",
  ".pyenv/versions/3.12.10/bin/it": "",
  ".pyenv/version": "3.1\n",
};
const STORE = ".local/share/pnpm/global/5/node_modules";
const SITE = ".local/lib/python3.12/site-packages";
const PYTHON = ".local/share/uv/python/cpython-3.12.1";

describe("an installation", () => {
  it.each<[string, Files, string[], string[]?, Scene?]>([
    [
      "a lone program",
      {
        ".local/bin/it": "",
        ".local/bin/other": "",
        ".local/lib/x": "",
        ".local/share/it/auth": "",
      },
      [".local/bin/it"],
    ],
    ["one in ~/bin", { "bin/it": "", "lib/x": "" }, ["bin/it"]],
    ["cargo's", { ".cargo/bin/it": "", ".cargo/lib/x": "" }, [".cargo/bin/it"]],
    [
      "one beside its settings",
      { ".it/bin/it": "", ".it/token": "" },
      [".it/bin/it"],
      [],
      { env: { PATH: "~/.it/bin" } },
    ],
    [
      "one among a user's files",
      { "a/work/bin/it": "", "a/work/notes": "" },
      ["a/work/bin/it"],
      [],
      { env: { PATH: "~/a/work/bin" } },
    ],
    [
      "a native installer's",
      {
        ".local/bin/it": "-> @TOP@/.local/share/it/versions/2.1.3",
        ".local/share/it/versions/2.1.3": "",
        ".local/share/it/versions/2.1.2": "",
      },
      [".local/share/it/versions/2.1.3"],
      [".local/bin/it"],
    ],
    [
      "links of several hops",
      {
        "bin/it": "-> ../apps/now/bin/it",
        "apps/now": "-> it-1.2",
        "apps/it-1.2/bin/it": "",
        "apps/other/x": "",
      },
      ["apps/it-1.2"],
      ["apps/now", "bin/it"],
    ],
    [
      "a prefix, less its tokens",
      { "opt/it/bin/it": "", "opt/it/data/x": "", "opt/it/.env": "" },
      ["opt/it/bin", "opt/it/data"],
      [],
      { env: { PATH: "~/opt/it/bin" } },
    ],
    [
      "one of many under opt",
      { "opt/all/bin/it": "", "opt/all/bin/other": "" },
      ["opt/all/bin/it"],
      [],
      { env: { PATH: "~/opt/all/bin" } },
    ],
    [
      "a script in a prefix of npm",
      { "a/npm/bin/it": "", "a/npm/lib/node_modules/x/y": "" },
      ["a/npm/bin/it"],
      [],
      { env: { PATH: "~/a/npm/bin" } },
    ],
    [
      "conda's base",
      {
        "miniconda3/bin/it": "",
        "miniconda3/conda-meta/x": "",
        "miniconda3/envs/a/x": "",
        "miniconda3/.condarc": "",
      },
      ["miniconda3/bin", "miniconda3/conda-meta"],
    ],
    [
      "a global package, with its own node",
      NVM,
      [`${NODE}/bin/node`, `${NODE}/lib/node_modules/@acme/it`],
      [`${NODE}/bin/it`],
    ],
    [
      "node, with npm",
      { ...NVM, ".nvm/alias/default": "lts/*", ".nvm/alias/lts/*": "20\n" },
      [`${NODE}/bin/node`, `${NODE}/lib/node_modules/npm`],
      [`${NODE}/bin/npm`],
      { names: ["node"] },
    ],
    [
      "a package and those that it needs",
      {
        "t/node_modules/.bin/it": "-> ../it/cli",
        "t/node_modules/it/cli": "",
        "t/node_modules/it/package.json":
          '\uFEFF{"dependencies":{"a":"1","../../../.ssh":"1"},"optionalDependencies":{"@it/linux":"1","@it/darwin":"1"}}',
        "t/node_modules/a/package.json": '{"peerDependencies":{"b":"1","it":"1"}}',
        "t/node_modules/b/package.json": "{",
        "t/node_modules/@it/linux/x": "",
        "t/node_modules/other/x": "",
        ".ssh/id": "",
      },
      ["@it/linux", "a", "b", "it"].map((name) => `t/node_modules/${name}`),
      ["t/node_modules/.bin/it"],
      { env: { PATH: "~/t/node_modules/.bin" } },
    ],
    [
      "pnpm's wrapper",
      {
        ".local/share/pnpm/it":
          '#!/bin/sh\nif [ -x "$basedir/sh" ]; then\n  exec "$basedir/sh" "$basedir/global/5/node_modules/it/cli" "$@"\nelse\n  exec sh "$basedir/global/5/node_modules/it/cli" "$@"\nfi\n',
        [`${STORE}/it`]: "-> .pnpm/it@1/node_modules/it",
        [`${STORE}/.pnpm/it@1/node_modules/it/cli`]: "",
        [`${STORE}/.pnpm/it@1/node_modules/it/package.json`]: '{"dependencies":{"a":"1"}}',
        [`${STORE}/.pnpm/it@1/node_modules/a`]: "-> ../../a@1/node_modules/a",
        [`${STORE}/.pnpm/a@1/node_modules/a/x`]: "",
      },
      [
        `${STORE}/.pnpm/a@1/node_modules/a`,
        `${STORE}/.pnpm/it@1/node_modules/it`,
        ".local/share/pnpm/it",
      ],
      [`${STORE}/.pnpm/it@1/node_modules/a`, `${STORE}/it`],
    ],
    [
      "a wrapper, but not its arguments",
      { "bin/it": '#!/bin/sh\nexec @TOP@/real "@TOP@/private" "$@"\n', real: "", private: "" },
      ["bin/it", "real"],
    ],
    [
      "uv's venv, and its python",
      {
        ".local/bin/it": "-> ../share/uv/tools/x/bin/it",
        ".local/share/uv/tools/x/bin/it":
          "#!/bin/sh\n'''exec' '@TOP@/.local/share/uv/tools/x/bin/python' \"$0\" \"$@\"\n",
        ".local/share/uv/tools/x/bin/python": "-> @TOP@/.local/bin/python3.12",
        ".local/share/uv/tools/x/pyvenv.cfg": "",
        ".local/bin/python3.12": `-> @TOP@/${PYTHON}/bin/python3.12`,
        [`${PYTHON}/bin/python3.12`]: "",
      },
      [PYTHON, ".local/share/uv/tools/x"],
      [".local/bin/it", ".local/bin/python3.12"],
    ],
    [
      "a venv whose python is a copy",
      {
        "env/bin/it": "",
        "env/bin/python": "",
        "env/pyvenv.cfg": `home = @TOP@/${PYTHON}/bin\r\nversion = 3.12.1\r\n`,
        [`${PYTHON}/bin/python3.12`]: "",
      },
      [PYTHON, "env"],
      [],
      { env: { VIRTUAL_ENV: "~/env" } },
    ],
    [
      "Homebrew's kegs",
      {
        ".linuxbrew/bin/it": "-> ../Cellar/it/1/bin/it",
        ".linuxbrew/Cellar/it/1/bin/it": "",
        ".linuxbrew/Cellar/it/1/INSTALL_RECEIPT.json":
          '{"runtime_dependencies":[{"full_name":"tap/ssl"},null]}',
        ".linuxbrew/opt/ssl": "-> ../Cellar/ssl/3",
        ".linuxbrew/Cellar/ssl/3/lib/x": "",
        ".linuxbrew/Cellar/other/1/x": "",
      },
      [".linuxbrew/Cellar/it/1", ".linuxbrew/Cellar/ssl/3"],
      [".linuxbrew/bin/it", ".linuxbrew/opt/ssl"],
    ],
    [
      "a native program's libraries",
      {
        ".local/bin/it": nativeNeeding("liba.so", "/nowhere:$ORIGIN/../lib"),
        ".local/lib/liba.so": "-> liba.so.1",
        ".local/lib/liba.so.1": nativeNeeding("libb.so", "$ORIGIN"),
        ".local/lib/libb.so": nativeNeeding("liba.so", "$ORIGIN").subarray(0, 200),
        ".local/lib/libother.so": "",
      },
      [".local/bin/it", ".local/lib/liba.so.1", ".local/lib/libb.so"],
      [".local/lib/liba.so"],
    ],
    ["nothing for the system's", {}, [], [], { names: ["sh"] }],
    ["pyenv's global version", PYENV, [".pyenv/versions/3.1.4"]],
    [
      "the project's version",
      { ...PYENV, "repo/.python-version": "3.12\r\n" },
      [".pyenv/versions/3.12.10"],
    ],
    [
      "the shell's version",
      PYENV,
      [".pyenv/versions/3.12.1"],
      [],
      { env: { PYENV_VERSION: "3.12.1" } },
    ],
    [
      "the next on the PATH, for pyenv's system",
      { ...PYENV, ".pyenv/version": "system", "bin/it": "" },
      ["bin/it"],
      [],
      { env: { PATH: "~/.pyenv/shims:~/bin" } },
    ],
    [
      "asdf's version",
      {
        ".asdf/shims/it": '#!/usr/bin/env bash\n# asdf-plugin: its 1.0\nexec asdf exec "it" "$@"\n',
        ".asdf/installs/its/1.0/bin/it": "",
        ".tool-versions": "a 2\nits 1.0 # why\n",
      },
      [".asdf/installs/its/1.0"],
      [],
      { env: { PATH: "~/.asdf/shims" } },
    ],
    [
      "rustup's toolchain",
      {
        ".cargo/bin/it": "-> rustup",
        ".cargo/bin/rustup": "",
        ".rustup/settings.toml": 'default_toolchain = "stable"',
        ".rustup/toolchains/stable-x/bin/it": "",
        ".rustup/toolchains/stable-x/lib/x": "",
      },
      [".rustup/toolchains/stable-x"],
    ],
  ])("is %s", (_, files, mounts, links = [], scene = {}) => {
    expect(shown(files, scene)).toMatchObject({ mounts, links, notes: [] });
  });

  const WHOLE_DEPENDENCY = {
    "bin/it": "-> ../g/node_modules/it/cli",
    "g/node_modules/it/cli": "",
    "g/node_modules/it/package.json": '{"dependencies":{"x":"1"}}',
    "g/node_modules/x": "-> @TOP@/work/x",
  };
  const LINKED = {
    "bin/it": "-> ../code/cli/cli.sh",
    "code/cli/cli.sh": "",
    "code/cli/package.json": '{"bin":{"it":"./cli.sh"},"files":["views/*",".env"]}',
    ...{ "code/cli/views/x": "", "code/cli/.env": "", "code/cli/keys.json": "" },
  };
  const inBin = (folder: string, ...names: string[]) => ({
    "bin/it": `-> ../${folder}/${names[0]}`,
    ...Object.fromEntries(names.map((name) => [`${folder}/${name}`, ""])),
  });

  it.each<[string, Files, string[], string?]>([
    [
      "a working copy",
      inBin("code/shop", "bin/it", "lib/x", ".git/HEAD"),
      ["code/shop/bin/it"],
      "code/shop",
    ],
    [
      "a part of one",
      { ...inBin("code/all/it", "bin/it", "lib/x"), "code/all/.git": "" },
      ["code/all/it/bin/it"],
      "code/all/it",
    ],
    [
      "a project",
      inBin("code/shop", "bin/it", "lib/x", "config/key"),
      ["code/shop/bin", "code/shop/lib"],
    ],
    ["a numbered folder", inBin("client-2.0", "it", "state"), ["client-2.0/it"]],
    ["its namesake", inBin("code/it", "it", "id_rsa"), ["code/it/it"], "code/it"],
    ["settings", inBin(".config/it", "bin/it", "lib/token"), [".config/it/bin/it"], ".config/it"],
    [
      "a venv in a project",
      inBin("py", "bin/it", "pyvenv.cfg", "local.py"),
      ["py/bin", "py/pyvenv.cfg"],
    ],
    [
      "a linked package",
      LINKED,
      ["cli.sh", "package.json", "views"].map((name) => `code/cli/${name}`),
    ],
    ["a linked checkout", { ...LINKED, "code/cli/.git": "" }, ["code/cli/cli.sh"], "code/cli"],
    [
      "a linked dependency",
      { ...WHOLE_DEPENDENCY, "work/x/.env": "" },
      ["g/node_modules/it"],
      "work/x",
    ],
    ["an installed package", inBin("node_modules/it", "cli", ".env"), ["node_modules/it/cli"]],
    ["a JDK", inBin("jdk", "bin/it", "bin/java", "lib/x", "conf/x", "release"), ["jdk"]],
    [
      "a version manager's clone",
      { ...inBin(".config/m/versions/1", "bin/it", "data/x"), ".config/m/.git": "" },
      [".config/m/versions/1"],
    ],
  ])("takes only what is the tool's from %s", (_, files, mounts, withheld) => {
    const notes = withheld ? [expect.stringMatching(`files of ${withheld},.*readOnlyMounts`)] : [];
    expect(shown(files)).toMatchObject({ mounts, notes });
    if (!withheld) return;
    const declared = (home: string) => ({
      guestPath: join(home, withheld),
      realPath: join(home, withheld),
    });
    expect(shown(files, { declared }).notes).toEqual([]);
  });

  it("leaves dangling the links of a folder that it takes apart", () => {
    const files = {
      ...inBin("opt/it", "it", ".env"),
      ...{ "opt/it/data": "-> @TOP@/Documents", "Documents/tax": "" },
      ...{ "opt/it/settings": "-> ../../private", private: "" },
    };
    expect(shown(files)).toMatchObject({
      mounts: ["opt/it/it"],
      links: ["bin/it", "opt/it/data", "opt/it/settings"],
    });
  });

  it("is a tool's own packages, after pip install --user", () => {
    const found = shown({
      ".local/bin/it": "#!@TOP@/python3\n",
      python3: "",
      [`${SITE}/it-1.dist-info/RECORD`]: "../../../bin/it,,\r\nit/main.py,,\r\n",
      [`${SITE}/it-1.dist-info/METADATA`]:
        "Requires-Dist: Some-Lib>=1\nRequires-Dist: other; extra == 'dev'\n",
      [`${SITE}/some_lib-2.dist-info/RECORD`]: "some.py,,\n",
      [`${SITE}/other-2.dist-info/RECORD`]: "other.py,,\n",
      ...Object.fromEntries(["it/main", "some", "other"].map((name) => [`${SITE}/${name}.py`, ""])),
    });
    expect(found).toMatchObject({
      mounts: [".local/bin/it", `${SITE}/it`, `${SITE}/some.py`, "python3"],
      userBase: ".local",
    });
  });

  it("is all of node_modules for very many packages, and says so", () => {
    const names = Array.from({ length: 101 }, (_, index) => `p${index}`);
    const dependencies = Object.fromEntries(names.map((name) => [name, "1"]));
    const found = shown({
      "bin/it": "-> ../t/node_modules/it/cli",
      "t/node_modules/it/cli": "",
      "t/node_modules/it/package.json": JSON.stringify({ dependencies }),
      ...Object.fromEntries(names.map((name) => [`t/node_modules/${name}/x`, ""])),
    });
    expect(found).toMatchObject({
      mounts: ["t/node_modules"],
      notes: [expect.stringContaining("all of t/node_modules")],
    });
  });
});

describe("the search", () => {
  it("passes over what a repository or a sandbox could have put there", () => {
    const planted = {
      "repo/node_modules/.bin/it": "",
      "repo/it": "",
      "shared/it": "",
      alias: "-> repo",
      "a/it": "-> ../shared/hop",
      "shared/hop": "-> ../real",
      real: "",
    };
    const PATH = ":.:node_modules/.bin:~/repo/node_modules/.bin:~/alias:~/shared:~/a:~/b";
    expect(shown({ ...planted, "b/it": "" }, { env: { PATH } }).mounts).toEqual(["b/it"]);
  });

  it.each<[string, Files, RegExp, Scene?]>([
    [
      "is missing",
      { "bin/it/x": "", ".local/bin/it": "-> it" },
      /it is neither on the PATH.*install it/,
    ],
    [
      "is only in the checkout",
      { "bin/it": "-> ../repo/it", "repo/it": "" },
      /bin\/it comes from the checkout repo.*install it outside/,
    ],
    [
      "is in ~/.ssh",
      { "bin/it": "-> ../.ssh/id", ".ssh/id": "" },
      /bin\/it is really .ssh\/id, which exposes credentials; install it elsewhere/,
    ],
    [
      "is in ~/.claude",
      { ".claude/local/it": "" },
      /exposes credentials/,
      { env: { PATH: "~/.claude/local" } },
    ],
    [
      "has its interpreter in ~/.aws",
      { "bin/it": "#!@TOP@/.aws/x\n", ".aws/x": "" },
      /exposes credentials/,
    ],
    [
      "has its interpreter in a writable mount",
      { "bin/it": "#!@TOP@/shared/x\n", "shared/x": "" },
      /the writable mount shared/,
    ],
    [
      "has a dependency that leads to credentials",
      {
        "bin/it": "-> ../node_modules/it/cli",
        "node_modules/it/cli": "",
        "node_modules/it/package.json": '{"dependencies":{"a":"1"}}',
        "node_modules/a": "-> ../.config",
        ".config/x": "",
      },
      /exposes credentials/,
    ],
    [
      "has lost its interpreter",
      { "bin/it": "#!@TOP@/gone\n" },
      /bin\/it starts gone, but it is not there; install it again/,
    ],
    ["names a folder to run it", { "bin/it": "#!@TOP@/notes\n", "notes/a": "" }, /no program/],
    [
      "names an interpreter that is nowhere",
      { "bin/it": "#!/usr/bin/env no-such\n" },
      /starts no-such, but no-such is neither/,
    ],
    ["is a shim of mise", { "bin/it": "-> mise", "bin/mise": "" }, /shim of mise.*mise which it/],
    [
      "is a shim of volta",
      { "bin/it": "-> volta-shim", "bin/volta-shim": "" },
      /shim of volta.*volta which it/,
    ],
    [
      "has a version file that is a path",
      { ...PYENV, "repo/.python-version": "../../repo", "repo/bin/it": "" },
      /shim of pyenv/,
    ],
    [
      "lies under another mount",
      { "bin/it": "" },
      /has the mount .\/data; give that mount another containerPath/,
      { declared: (home) => ({ guestPath: home, realPath: "/srv/data" }) },
    ],
  ])("refuses a tool that %s, or notes it if it is optional", (_, files, cause, scene = {}) => {
    expect(shown(files, scene).refusal).toMatch(cause);
    expect(shown(files, { ...scene, required: false })).toMatchObject({
      mounts: [],
      links: [],
      path: "SYSTEM",
      notes: [expect.stringMatching(cause)],
    });
  });

  it("mounts nothing twice where the template shows the same folder", () => {
    const declared = (home: string) => ({ guestPath: `${home}/bin/`, realPath: `${home}/bin` });
    expect(shown({ "bin/it": "" }, { declared })).toMatchObject({ mounts: [], path: "bin:SYSTEM" });
  });
});

describe("the PATH", () => {
  const files = { "a/one": "", "b/two": "", "b/sh": "" };

  it.each<[string, Scene, string]>([
    ["keeps the host's order", { names: ["one", "two"], env: { PATH: "~/b:~/a" } }, "b:a:SYSTEM"],
    [
      "keeps the template's own folders first",
      { names: ["one"], env: { PATH: "~/a" }, templateEnv: { PATH: "/mine:/usr/bin:/last" } },
      "/mine:a:/usr/bin:/last",
    ],
    ["is left alone for a tool of the system", { names: ["sh"] }, "SYSTEM"],
    [
      "keeps a system's tool ahead of its namesake",
      { names: ["sh", "two"], env: { PATH: "/bin:~/b" }, templateEnv: { PATH: "/usr/bin:/bin" } },
      expect.stringMatching(/^(\/usr)?\/bin:b:/),
    ],
  ])("%s", (_, scene, path) => {
    expect(shown(files, scene).path).toEqual(path);
  });
});
