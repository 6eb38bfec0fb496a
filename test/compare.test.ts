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
    "On e2b, bubblewrap, ssh, sprites and vercel: The runtime's default image is used instead of the image acme/app",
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

/** The sections of the manual that are not named for their runtime. */
const SECTIONS: Partial<Record<string, string>> = {
  docker: "docker-and-podman",
  podman: "docker-and-podman",
  devcontainer: "dev-containers",
};

it("has a current table in docs/runtimes.md (`npm run docs` writes it)", async () => {
  const root = folderWith();
  const [closed, listing] = [
    (await compare(root, "e2b-default")).report,
    (await compare(root, "e2b-github")).report,
  ];
  const rows = closed.runtimes.map(({ runtime, isolation, enforcement }, index) => {
    const allowlist = listing.runtimes[index]?.enforcement.find(({ field }) => field === "egress");
    const fields = [...enforcement, { ...allowlist, field: "allowlist" }];
    const fieldsThatAre = (wanted: string) =>
      fields.flatMap(({ field, status }) => (status === wanted ? field : [])).join(", ");
    const { isCloud, takesWork, testedAgainst } = RUNTIMES[runtime];
    return [
      `[${runtime}](${isCloud ? "cloud" : "local"}-runtimes.md#${SECTIONS[runtime] ?? runtime})`,
      isolation,
      fieldsThatAre("partial"),
      fieldsThatAre("unsupported"),
      takesWork ? "yes" : "no",
      testedAgainst,
    ];
  });
  const columns = ["Runtime", "Isolation", "Partial", "Unsupported", "`run`", "Tested against"];
  const fields = closed.runtimes[0]?.enforcement.map(({ field }) => field) ?? [];
  const page = [
    "# Runtimes",
    "",
    "<!-- Generated from the plans by `npm run docs`. -->",
    "",
    "A runtime is the sandbox technology that a template names. This table compares them on `e2b-default`, which has no",
    `network. Its fields are ${fields.join(", ")};`,
    '"allowlist" is egress to one allowed name. **For this template, a field that is not listed is enforced.**',
    "",
    "A partial field has a known shortfall, and an unsupported one needs an approved entry in `acceptedGaps`. For your own template,",
    "`sandpact plan TEMPLATE --compare` compares the runtimes, and `--runtime NAME` in its place gives one runtime's reasons.",
    "`boot` accepts every runtime, while `run` and the library's `open` accept only some.",
    "",
    "**Nothing here has been run against a provider's cloud.** A stand-in is a local imitation of the provider, so only",
    "`sandpact boot` on your account shows what the provider enforces.",
    "",
    ...[columns, columns.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`),
    "",
  ];
  await expect(page.join("\n")).toMatchFileSnapshot(`${CHECKOUT}/docs/runtimes.md`);
});
