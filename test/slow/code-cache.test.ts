import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BIN, CHECKOUT, execute } from "../support/cli.js";
import { folderWith, templateFiles } from "../support/files.js";

/** A copy of the built package, with a faulty template for it to check. */
function installation() {
  const top = folderWith(templateFiles("a", { id: "b" }));
  for (const part of ["package.json", "bin", "dist/validate.cjs", "dist/validate.cjs.cache"])
    cpSync(join(CHECKOUT, part), join(top, "package", part), { recursive: true });
  const bundle = join(top, "package/dist/validate.cjs");
  const node = (...args: string[]) => execute(process.execPath, args, { cwd: top });
  const LOADED = 'require("./package/bin/load.js").loadBundle("validate")';
  return {
    bundle,
    cache: `${bundle}.cache`,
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
  "a folder": ({ cache }) => {
    rmSync(cache);
    mkdirSync(cache);
  },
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

  it.each(Object.entries(MISHAPS))("changes nothing when it is %s", async (_, mishap) => {
    const copy = installation();
    await mishap(copy);
    const outcome = await copy.validate();
    expect(outcome.stdout).toContain("[id-mismatch]");
    expect(outcome).toEqual(await copy.validate(BIN));
    expect(await copy.isFromCache()).toBe(false);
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
