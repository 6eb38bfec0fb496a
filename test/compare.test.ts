import { expect, it } from "vitest";
import type { CompareReport, ListReport } from "../src/generated/types.js";
import { RUNTIMES } from "../src/runtimes/index.js";
import { CHECKOUT, reportOf, sandpact } from "./support/cli.js";
import { egressTo, folderWith, templateFiles } from "./support/files.js";

const compare = (cwd: string, id: string) =>
  reportOf<CompareReport>(cwd, ["plan", id, "--compare"]);

it("plans one envelope on every runtime, with every field", async () => {
  const { code, report } = await compare(folderWith(), "e2b-github");
  expect(code).toBe(0);
  expect(report.runtimes.map(({ runtime }) => runtime)).toEqual(Object.keys(RUNTIMES));
  expect(new Set(report.runtimes.map(({ enforcement }) => enforcement.length))).toEqual(
    new Set([10]),
  );
  const on = (name: string) => report.runtimes.find(({ runtime }) => runtime === name);
  expect(on("docker")).toMatchObject({ approved: true, cost: { hourly: 0, worstCase: 0 } });
  expect(on("fly-machines")).toMatchObject({ approved: false });
  expect(on("sprites")?.cost.worstCase).toBeNull();
  expect((await sandpact(folderWith(), ["plan", "e2b-github", "--compare"])).stdout).toMatch(
    /^e2b +vm +yes +part.*\$0\.109 +\$0\.00907$/m,
  );
});

it("says where the image is not the template's own", async () => {
  const root = folderWith(
    templateFiles("app", { runtime: "docker", baseImage: { source: "acme/app", tag: "1" } }),
  );
  expect((await sandpact(root, ["plan", "app", "--compare"])).stdout).toContain(
    "On e2b, bubblewrap, ssh, sprites and vercel: Its image acme/app gave way",
  );
});

it("exits 1 when no runtime may run it", async () => {
  const root = folderWith(templateFiles("ungated", { trustEnvelope: egressTo("a.test") }));
  expect((await compare(root, "ungated")).code).toBe(1);
});

it("ships a valid template for each runtime, and lists its price", async () => {
  const { templates } = (await reportOf<ListReport>(folderWith(), ["list"])).report;
  expect(new Set(templates.filter(({ valid }) => valid).map(({ runtime }) => runtime))).toEqual(
    new Set(Object.keys(RUNTIMES)),
  );
  expect(templates.find(({ id }) => id === "e2b-default")?.hourlyCost).toBe(0.1089);
});

it("has a current table in docs/runtimes.md (`npm run docs` writes it)", async () => {
  const root = folderWith();
  const [closed, listing] = [
    (await compare(root, "e2b-default")).report,
    (await compare(root, "e2b-github")).report,
  ];
  const marks = { enforced: "yes", partial: "part", unsupported: "**no**" };
  const fields = closed.runtimes[0]?.enforcement.map(({ field }) => field) ?? [];
  const rows = closed.runtimes.map(({ runtime, isolation, enforcement }, index) => {
    const allowlist =
      listing.runtimes[index]?.enforcement.filter(({ field }) => field === "egress") ?? [];
    const page = runtime === "docker" || runtime === "podman" ? "containers" : runtime;
    const statuses = [...enforcement, ...allowlist].map(({ status }) => marks[status]);
    return [
      `[${runtime}](runtimes/${page}.md)`,
      isolation,
      ...statuses,
      RUNTIMES[runtime].takesWork ? "yes" : "**no**",
      RUNTIMES[runtime].testedAgainst,
    ];
  });
  const columns = ["Runtime", "Isolation", ...fields, "allowlist", "run", "Tested against"];
  const page = [
    "# Runtimes",
    "",
    "<!-- Generated from the plans by `npm run docs`. -->",
    "",
    "What each runtime makes of `e2b-default`'s closed envelope, and under allowlist, of one allowed name.",
    '"yes" is enforced, "part" is partial and "no" is unsupported; see [plans](plan.md). For a template of',
    "your own, run `sandpact plan TEMPLATE --compare`. Under run is whether `run`, `open` and Sandcastle",
    "may use it. Those that may all pass one suite of tests, and the others say what they lack when asked.",
    "",
    "**Nothing here has been run against a provider's cloud.** A stand-in shows what sandpact sends and how",
    "it takes the answers, and not what the provider enforces: `sandpact boot` on your account shows that.",
    "",
    ...[columns, columns.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`),
    "",
  ];
  await expect(page.join("\n")).toMatchFileSnapshot(`${CHECKOUT}/docs/runtimes.md`);
});
