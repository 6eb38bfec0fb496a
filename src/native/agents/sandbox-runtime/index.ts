import { basename, dirname } from "node:path";
import { type Place, startOf } from "../../../finding/place.js";
import type { NativeFormat } from "../../sandbox.js";
import { Setting, secretNamed } from "../../setting.js";
import { grantCommand } from "../programs.js";
import { AgentTally } from "../tally.js";
import { entriesOf, grantHosts, named } from "./hosts.js";
import { grantPaths } from "./paths.js";
import { CONFIG } from "./schema.js";
import { firstMisfit, type Misfit, shapeAt } from "./shape.js";
import { readStrictJson, type StrictJson } from "./strict-json.js";
import { homesOf, remarkUnknownKeys } from "./unknown-keys.js";
import { grantWaysOut, type Section, WHOLE_DISK, wayOut } from "./ways-out.js";

const TOOL = "sandbox-runtime";
const OWN_NAME = /^\.?srt[-_.]settings\.json$/;
/** srt finds no project's copy by itself, so people name it as they like. */
const LIKELY_NAME = /(?:^|[-_.])(?:srt|sandbox-runtime)(?:[-_.].*)?\.json$/i;
const KEPT_READ_ONLY = [".git/hooks", ".mcp.json", ".claude/commands", ".claude/agents", ".vscode"];
const HOMES = homesOf(CONFIG);

export const sandboxRuntimeFormat: NativeFormat = {
  name: TOOL,
  mayRead: (name) => LIKELY_NAME.test(name),
  read(path, { tree, root }) {
    const document = readStrictJson(tree, path);
    const { file, problems } = document;
    const isOurs = /"(?:allowedDomains|deniedDomains|allowWrite|denyRead)"/.test(file.text);
    if (!isOurs && !OWN_NAME.test(basename(path))) return undefined;
    const read = { file, problems, parts: [], isAgentSettings: true };
    if (problems.length > 0) return { ...read, sandboxes: [] };

    const tally = new AgentTally(TOOL, projectOf(path), root);
    const top = tally.read(document.root);
    const section = sectionOf(top, tally);
    remarkRefusal(tally, document, firstMisfit(top, CONFIG) ?? clashIn(section));
    remarkUnknownKeys(tally, top, CONFIG, HOMES);
    grantNetwork(tally, section);
    grantFiles(tally, section, top);
    grantWaysOut(tally, section);
    grantEnvironment(tally, section, top);
    for (const program of ["ripgrep.command", "bwrapPath", "socatPath", "seccomp.applyPath"])
      grantCommand(tally, section.value(program), `through ${program}`, {});
    return { ...read, sandboxes: [tally.sandbox(startOf(file), true)] };
  },
};

/** Paths start where srt is run, which is taken to be beside the file, or beside its dot folder. */
function projectOf(path: string): string {
  const folder = dirname(path);
  return /^\.(?:claude|srt|config|sandbox)$/.test(basename(folder)) ? dirname(folder) : folder;
}

function sectionOf(top: Setting, tally: AgentTally): Section {
  const value = (path: string) => {
    const steps = path.split(".");
    const isKnown = shapeAt(CONFIG, steps[0] ?? "") !== undefined;
    return isKnown ? top.get(...steps) : new Setting(undefined, top.key, path, tally);
  };
  return { value, items: (path) => value(path).items() };
}

/** The faults that lie between two keys. */
function clashIn({ value, items }: Section): Misfit | undefined {
  if (value("default").written === "allow" && !value("network.default").isGiven)
    return { setting: value("default"), fault: 'is "allow", and network.default is not "deny"' };
  const guards = ["credentials.files", "credentials.envVars"].flatMap(items);
  const setting = guards.map((each) => each.get("mode")).find(({ written }) => written === "mask");
  const canInject =
    value("network.tlsTerminate").isGiven || value("credentials.allowPlaintextInject").flag();
  const fault = 'is "mask", and network.tlsTerminate is missing';
  return setting && !canInject ? { setting, fault } : undefined;
}

/** srt then runs nothing. The grants are still those that the file would give once it is mended. */
function remarkRefusal(tally: AgentTally, document: StrictJson, misfit?: Misfit): void {
  const { root, savedAs, looseness } = document;
  const refuse = (at: Place, why: string, help: string) => {
    const message = `sandbox-runtime refuses this file, since ${why}`;
    tally.remarks.push({ kind: "false-limit", at, subject: "file", message, help });
  };
  if (savedAs !== "UTF-8")
    refuse(root.place, `it is saved as ${savedAs}`, "Save it as UTF-8, with no byte order mark.");
  else if (looseness) refuse(looseness.at, `it has ${looseness.what}`, "Write plain JSON.");
  else if (misfit) {
    const { setting, fault } = misfit;
    refuse(
      setting.place,
      `${setting.name || "it"} ${fault}`,
      "Correct it: no command runs until then.",
    );
  }
}

function grantNetwork(tally: AgentTally, { items }: Section): void {
  const rules = (...keys: string[]) =>
    named(
      keys.flatMap((key) => items(`network.${key}`)),
      "path",
    );
  const hosts = rules("allowRead", "allowWrite").map((rule) => ({
    ...rule,
    text: rule.text.split("/", 1)[0] ?? "",
  }));
  const allowed = [...entriesOf(items("network.allowedDomains")), ...hosts];
  grantHosts(tally, allowed, entriesOf(items("network.deniedDomains")));
}

function grantFiles(tally: AgentTally, { value, items }: Section, top: Setting): void {
  const paths = (key: string) => named(items(`filesystem.${key}`), "path");
  const isOff = value("filesystem.disabled").flag();
  const denied = (key: string) => (isOff ? [] : paths(key));
  const cause = "by default, except denied paths";
  const disk = { text: "/", setting: top, cause, byDefault: true };
  const guarded = isOff ? [] : named(items("credentials.files"), "path");
  grantPaths(tally, "ro", [disk], [...denied("denyRead"), ...guarded]);
  grantPaths(tally, "ro", paths("allowRead"), []);
  grantPaths(tally, "rw", paths("allowWrite"), denied("denyWrite"));

  const rest = value("filesystem.default").or(value("default"));
  if (rest.written === "allow") wayOut(tally, rest, WHOLE_DISK, "makes every other path writable");
  else if (!isOff) {
    for (const path of KEPT_READ_ONLY)
      tally.denyPath("rw", path, top.place, "by default", { byDefault: true });
  }
}

function grantEnvironment(tally: AgentTally, { items }: Section, top: Setting): void {
  const cause = "by default, since commands get the user's environment";
  tally.grant({ kind: "secret", name: "*" }, top.place, cause, { byDefault: true });
  for (const { text, setting, cause } of named(items("credentials.envVars"), "name"))
    tally.deny(secretNamed(text), setting.place, cause);
}
