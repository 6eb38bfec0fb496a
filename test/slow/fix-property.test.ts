import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { Document, isCollection, visit } from "yaml";
import { excess, excessName } from "../../src/envelope/envelope.js";
import { validate } from "../../src/index.js";
import { homeProject, locatorFor } from "../../src/project/select.js";
import { envelopeOf } from "../../src/runtimes/planned.js";
import { folderWith, templateData } from "../support/files.js";

const someOf = <T>(...values: T[]) => fc.array(fc.constantFrom(...values), { maxLength: 3 });
const mount = (readOnly: boolean) => ({ hostPath: "/srv/a", containerPath: "/a", readOnly });

/** Few values, so that repeats, covers and lists of only faulty entries are common. */
const envelopes = fc.record(
  {
    allowNetworkEgress: fc.boolean(),
    allowedEgressDomains: someOf("a.acme.test", "*.acme.test", "localhost", "127.0.0.1"),
    allowHostMounts: fc.boolean(),
    readOnlyMounts: someOf<unknown>("/srv/a", mount(false), mount(true)),
    secretSlots: someOf("A", "B"),
    capDrop: someOf("ALL", "CHOWN", "cap_chown"),
    capAdd: someOf("ALL", "CHOWN", "SYS_ADMIN"),
  },
  { requiredKeys: [] },
);

const members = fc.record({
  trustEnvelope: envelopes,
  misspelt: fc.option(
    fc.constantFrom("capDrop", "secretSlots", "readOnlyMounts", "allowNetworkEgress"),
    { freq: 2 },
  ),
  style: fc.constantFrom("block", "flow", "json"),
});
type Member = typeof members extends fc.Arbitrary<infer Value> ? Value : never;

/** Template `t0`, or one that extends the one before it. In YAML, each block item has a comment. */
function fileOf({ trustEnvelope, misspelt, style }: Member, index: number): [string, string] {
  const id = `t${index}`;
  const data =
    index === 0
      ? templateData(id, { trustEnvelope })
      : { id, version: "1.0.0", description: "A child.", extends: `t${index - 1}`, trustEnvelope };
  const document = new Document(data, { aliasDuplicateObjects: false });
  let comments = 0;
  visit(document, {
    Seq(_, list) {
      list.flow = style === "flow";
    },
    Scalar(key, scalar, path) {
      const parent = path.at(-1);
      if (key === "key" && scalar.value === misspelt) scalar.value = misspelt?.toLowerCase();
      if (isCollection(parent) && !parent.flow) scalar.comment = ` note ${comments++}`;
    },
  });
  return style === "json"
    ? [`templates/${id}/template.json`, JSON.stringify(document, null, 2)]
    : [`templates/${id}/template.yaml`, String(document)];
}

function envelopesIn(cwd: string) {
  const project = homeProject(locatorFor({ cwd }));
  return project.folders.map((folder) => envelopeOf(project.load(folder)));
}

it("no fix widens a template or one that extends it, loses a comment, or is left for a second run", async () => {
  const seen = { made: 0, refusedAsWider: 0 };
  const property = fc.asyncProperty(
    fc.array(members, { minLength: 1, maxLength: 3 }),
    async (family) => {
      const files = family.map(fileOf);
      const cwd = folderWith(Object.fromEntries(files));
      const texts = () => files.map(([name]) => readFileSync(join(cwd, name), "utf8"));
      const comments = () => texts().map((text) => text.match(/# note \d+/g));
      const before = { envelopes: envelopesIn(cwd), comments: comments() };

      const { fixed = [], findings } = await validate([], { cwd, fix: true });
      const widened = envelopesIn(cwd).flatMap((each, index) =>
        excess(each, before.envelopes[index] ?? { grants: [] }).map(excessName),
      );
      expect(widened).toEqual([]);
      expect(comments()).toEqual(before.comments);

      const once = texts();
      await validate([], { cwd, fix: true });
      expect(texts()).toEqual(once);
      seen.made += fixed.length;
      seen.refusedAsWider += findings.filter(({ fix }) => fix?.refused?.includes("widen")).length;
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 60 });
  // Otherwise the property could hold for want of anything to do.
  expect(seen.made).toBeGreaterThan(20);
  expect(seen.refusedAsWider).toBeGreaterThan(5);
});
