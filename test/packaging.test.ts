import { readFileSync } from "node:fs";
import { join } from "node:path";
import { satisfies } from "semver";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { BIN, CHECKOUT, execute } from "./support/cli.js";
import { folderWith, templateFiles } from "./support/files.js";

const read = (file: string) => readFileSync(join(CHECKOUT, file), "utf8");

describe("sandpact-node", () => {
  const program = join(CHECKOUT, JSON.parse(read("package.json")).bin["sandpact-node"]);
  const start = (bin: string, ...args: string[]) =>
    execute(process.execPath, [bin, ...args], {
      cwd: folderWith({ ...templateFiles("a", { id: "b" }), "a.env": "A=1" }),
    });

  it("does what sandpact does", async () => {
    const outcome = await start(program, "validate");
    expect(outcome).toMatchObject({ code: 1, stdout: expect.stringContaining("[id-mismatch]") });
    expect(outcome).toEqual(await start(BIN, "validate"));
  });

  it.each([
    [["run", "a", "--env-file", "a.env", "--", "true"], 125],
    [["run", "a", "--env-file=a.env"], 125],
    [["validate", "--env-file-if-exists=a.env"], 2],
  ])("refuses %j, which Node has acted on", async (args, code) => {
    const stderr = expect.stringContaining("Use --secrets-file");
    expect(await start(program, ...args)).toEqual({ code, stdout: "", stderr });
  });

  it("leaves an --env-file after -- to the sandbox's command", async () => {
    const { stderr } = await start(program, "run", "nowhere", "--", "x", "--env-file", "no.env");
    expect(stderr).toContain("nowhere");
  });

  it("is the command of pre-commit's hooks", () => {
    const hooks: { entry: string }[] = parse(read(".pre-commit-hooks.yaml"));
    expect(new Set(hooks.map(({ entry }) => entry.split(" ")[0]))).toEqual(
      new Set(["sandpact-node"]),
    );
  });
});

describe("the package's dependencies", () => {
  type Locked = { version: string; optional?: true; engines?: { node?: string } };
  const locked: Record<string, Locked> = JSON.parse(read("package-lock.json")).packages;

  it("install on the oldest Node with no warning", () => {
    const warned = Object.entries(locked).filter(
      ([, { optional, engines }]) => !optional && !satisfies("20.19.0", engines?.node ?? "*"),
    );
    // CONTRIBUTING.md says what to do about one.
    expect(warned.map(([folder]) => folder)).toEqual([]);
  });

  it("are in the SBOM if they are bundled, and only then", () => {
    const { components } = JSON.parse(read("dist/sbom.cdx.json"));
    const purls = components.map(({ purl }: { purl: string }) => purl);
    const purlOf = (name: string) =>
      `pkg:npm/${name.replace("@", "%40")}@${locked[`node_modules/${name}`]?.version}`;
    // In the main bundle, in one that is kept apart, and a dependency's own dependency.
    for (const name of ["yaml", "@modelcontextprotocol/sdk", "micromatch"])
      expect(purls).toContain(purlOf(name));
    for (const name of ["vitest", "esbuild", "e2b"]) expect(purls).not.toContain(purlOf(name));
    expect(new Set(purls).size).toBe(purls.length);
  });
});
