import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { needsPosix } from "./posix.js";

export type Files = Readonly<Record<string, string | Uint8Array>>;

/** A new folder with these files, removed when the test ends. */
export function folderWith(files: Files = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "sandpact-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    if (/[<>:"|?*\\\p{Cc}]/u.test(name)) needsPosix("any character in a file's name");
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export interface Changes {
  readonly compute?: object;
  readonly trustEnvelope?: object;
  readonly [field: string]: unknown;
}

/** A valid, closed template with some fields changed. A field set to undefined is left out. */
export function templateData(
  id: string,
  { compute, trustEnvelope, ...rest }: Changes = {},
): object {
  return {
    id,
    version: "1.0.0",
    runtime: "e2b",
    description: `The ${id} template.`,
    status: "active",
    compute: { cpu: 2, memoryMb: 512, timeoutSeconds: 300, estimatedHourlyCost: 0.11, ...compute },
    trustEnvelope: { allowNetworkEgress: false, capAdd: [], ...trustEnvelope },
    ...rest,
  };
}

/** The files of a template folder, from changes to a valid template or from its whole text. */
export function templateFiles(
  id: string,
  content: Changes | string = {},
  registry = "templates",
): Files {
  return {
    [`${registry}/${id}/template.yaml`]:
      typeof content === "string" ? content : stringify(templateData(id, content)),
    [`${registry}/${id}/README.md`]: `# ${id}\n`,
  };
}

/** The part of a trust envelope that turns egress on. With no hosts, it is open. */
export function egressTo(...hosts: string[]): object {
  return {
    allowNetworkEgress: true,
    allowedEgressDomains: hosts,
    notes: "The test needs these hosts.",
  };
}

/** A template that reaches some hosts, with the first gate that approves them. */
export function gatedFiles(id: string, hosts: string[], registry = "templates"): Files {
  const grants = hosts.map((host) => `egress:${host}`);
  return {
    ...templateFiles(id, { trustEnvelope: egressTo(...hosts) }, registry),
    ...gateFile(id, grants, { registry }),
  };
}

/** A dev container's file, `dev.json`, that asks for nothing but these settings. */
export function closedDevcontainer(settings: object): Files {
  const closed = { remoteUser: "dev", runArgs: ["--network=none", "--cap-drop=ALL"] };
  const all = { image: "debian", ...closed, workspaceMount: "", ...settings };
  return { "dev.json": JSON.stringify(all) };
}

/** A valid gate. `header` changes its front matter. */
export function gateFile(
  id: string,
  grants: readonly string[],
  { number = 1, registry = "templates", header = {} } = {},
): Files {
  const fields = {
    template: id,
    runtime: "e2b",
    approvedBy: "@test/security",
    date: "2026-01-01",
    grants,
    ...header,
  };
  return {
    [`${registry}/${id}/trust-gate-v${number}.md`]: `---\n${stringify(fields)}---\nThe test needs these.\n`,
  };
}
