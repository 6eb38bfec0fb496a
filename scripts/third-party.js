// Says which packages the bundles hold: their licences, and a CycloneDX bill of materials.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** A package may be installed in several folders, and counts once for each version. */
function packagesOf(inputs) {
  const folders = new Set(
    inputs.flatMap((path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
  );
  const found = [...folders].sort().map((folder) => ({
    ...readJson(join(folder, "package.json")),
    folder,
  }));
  return [...new Map(found.map((each) => [purlOf(each), each])).values()];
}

const purlOf = ({ name, version }) =>
  `pkg:npm/${name.replace("@", "%40")}@${encodeURIComponent(version)}`;

function noticeOf({ name, version, license, folder }) {
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file)) : ""}`;
}

function componentOf(type, manifest) {
  const { name, version, license } = manifest;
  if (typeof license !== "string") throw new Error(`${name} ${version} names no licence`);
  const purl = purlOf(manifest);
  return { type, "bom-ref": purl, name, version, purl, licenses: [{ expression: license }] };
}

/** It has no date and no serial number, so that one commit always gives the same bytes. */
function billOf(packages) {
  const own = componentOf("application", readJson("package.json"));
  const components = packages.map((each) => componentOf("library", each));
  return {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: own },
    components,
    dependencies: [{ ref: own.purl, dependsOn: components.map(({ purl }) => purl) }],
  };
}

/** `inputs` are the files of which some code is in a bundle. */
export function writeThirdParty(inputs) {
  const packages = packagesOf(inputs);
  writeFileSync("dist/THIRD-PARTY-LICENSES.txt", packages.map(noticeOf).join("\n\n---\n\n"));
  writeFileSync("dist/sbom.cdx.json", `${JSON.stringify(billOf(packages), null, 2)}\n`);
}
