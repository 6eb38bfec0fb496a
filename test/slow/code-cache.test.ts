import {
  chmodSync,
  chownSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { BIN, CHECKOUT, execute } from "../support/cli.js";
import { folderWith, templateFiles, writeFiles } from "../support/files.js";

const CACHE = `dist/validate.node${process.versions.node.split(".")[0]}.cache`;
const IS_ROOT = process.getuid?.() === 0;

/** A copy of the built package, with a faulty template for it to check. */
function installation() {
  const top = folderWith(templateFiles("a", { id: "b" }));
  for (const part of ["package.json", "bin", "templates", "dist/validate.cjs", CACHE])
    cpSync(join(CHECKOUT, part), join(top, "package", part), { recursive: true });
  const bundle = join(top, "package/dist/validate.cjs");
  const node = (...args: string[]) => execute(process.execPath, args, { cwd: top });
  const LOADED = 'require("./package/bin/load.js").loadBundle("validate")';
  return {
    bundle,
    top,
    node,
    cache: join(top, "package", CACHE),
    files: () => readdirSync(dirname(bundle)).sort(),
    validate: (bin = "package/bin/sandpact.js") => node(bin, "validate"),
    isFromCache: async () => JSON.parse((await node("-p", `${LOADED}.isFromCache`)).stdout),
    async saveCache(flags: string[], setUp = "") {
      expect(await node(...flags, "-e", `${setUp}; ${LOADED}.saveCache()`)).toMatchObject({
        code: 0,
      });
    },
  };
}

type Installation = ReturnType<typeof installation>;

function edit(path: string, change: (bytes: Buffer) => Buffer | string): void {
  writeFileSync(path, change(readFileSync(path)));
}

const MISHAPS: Record<string, (copy: Installation) => unknown> = {
  missing: ({ cache }) => rmSync(cache),
  empty: ({ cache }) => writeFileSync(cache, ""),
  "writable by other users": ({ cache }) => chmodSync(cache, 0o666),
  ...(IS_ROOT && { "another user's": ({ cache }: Installation) => chownSync(cache, 4242, 4242) }),
  "cut short": ({ cache }) => edit(cache, (bytes) => bytes.subarray(0, bytes.length >> 1)),
  "damaged past its header": ({ cache }) => edit(cache, (bytes) => bytes.fill(0xa5, 4096, 65_536)),
  "from another version of Node": (copy) =>
    copy.saveCache([], 'Object.defineProperty(process, "version", { value: "v99.0.0" })'),
  "from a V8 with other settings": (copy) => copy.saveCache(["--no-opt"]),
};

describe("the code cache", () => {
  it("is used as the build wrote it", async () => {
    expect(await installation().isFromCache()).toBe(true);
  });

  it.each(Object.entries(MISHAPS))(
    "is not used, and is renewed, when it is %s",
    async (_, mishap) => {
      const copy = installation();
      await mishap(copy);
      expect(await copy.isFromCache()).toBe(false);
      const outcome = await copy.validate();
      expect(outcome.stdout).toContain("[id-mismatch]");
      expect(outcome).toEqual(await copy.validate(BIN));
      expect(await copy.isFromCache()).toBe(true);
    },
  );

  it("is renewed by many runs at once", async () => {
    const copy = installation();
    rmSync(copy.cache);
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => copy.validate()));
    expect(outcomes).toEqual(Array(4).fill(await copy.validate(BIN)));
    expect(await copy.isFromCache()).toBe(true);
    expect(copy.files()).toEqual(["validate.cjs", basename(CACHE)]);
  });

  it("is left alone by a run whose own options make V8 reject it", async () => {
    const copy = installation();
    const { ino } = statSync(copy.cache);
    await copy.node("--no-opt", "package/bin/sandpact.js", "validate");
    expect(statSync(copy.cache).ino).toBe(ino);
  });

  it("is renewed in full, and leaves nothing, with a temporary folder inside a project", async () => {
    const copy = installation();
    const { size } = statSync(copy.cache);
    writeFiles(copy.top, { "sandpact.yaml": "rules: [", "scratch/kept": "" });
    rmSync(copy.cache);
    const env = { ...process.env, TMPDIR: "scratch" };
    await execute(process.execPath, ["package/bin/sandpact.js", "validate"], {
      cwd: copy.top,
      env,
    });
    expect(statSync(copy.cache).size).toBeGreaterThan(0.95 * size);
    expect(readdirSync(join(copy.top, "scratch"))).toEqual(["kept"]);
  });

  it("leaves no draft when it cannot be replaced", async () => {
    const copy = installation();
    rmSync(copy.cache);
    mkdirSync(copy.cache);
    expect(await copy.validate()).toEqual(await copy.validate(BIN));
    expect(copy.files()).toEqual(["validate.cjs", basename(CACHE)]);
  });

  it.each(
    Object.entries({ "is read-only": 0o555, ...(IS_ROOT && { "is another user's": 0o777 }) }),
  )("is not written where the installation %s", async (_, mode) => {
    const copy = installation();
    rmSync(copy.cache);
    chmodSync(copy.top, 0o755);
    chmodSync(dirname(copy.bundle), mode);
    const asUser = IS_ROOT ? ["--import=data:text/javascript,process.setuid(4242)"] : [];
    const outcome = await copy.node(...asUser, "package/bin/sandpact.js", "validate");
    chmodSync(dirname(copy.bundle), 0o755);
    expect(outcome).toEqual(await copy.validate(BIN));
    expect(copy.files()).toEqual(["validate.cjs"]);
  });

  it("never stands in for another bundle of the same length", async () => {
    const copy = installation();
    edit(copy.bundle, (code) => String(code).replaceAll('"id-mismatch"', '"id-MISMATCH"'));
    expect((await copy.validate()).stdout).toContain("[id-MISMATCH]");
  });
});

it("does not pass when a command stops before it finishes", async () => {
  const copy = installation();
  writeFileSync(copy.bundle, "exports.main = () => new Promise(() => {});");
  expect(await copy.validate()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("stopped"),
  });
});
