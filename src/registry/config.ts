import { dirname, resolve } from "node:path";
import { checkSchema } from "../document/check.js";
import { Field } from "../document/field.js";
import { readDocument, readText } from "../document/read.js";
import type { Envelope } from "../envelope/envelope.js";
import { SandpactError } from "../finding/error.js";
import { type Fault, type FindingKind, toFinding } from "../finding/finding.js";
import { SourceFile, startOf } from "../finding/place.js";
import { quote } from "../finding/words.js";
import * as configFormat from "../generated/config.js";
import type { ConfigFile, Finding } from "../generated/types.js";
import { isWithin, type Tree } from "../source/tree.js";
import { type GatePolicy, readGatePolicy } from "./gate-policy.js";
import { DEFAULT_REGISTRY, SHARED_FOLDER } from "./layout.js";
import { grantsOf, readListedGrants } from "./listed-grants.js";

export interface Config {
  readonly root: string;
  /** Undefined when the root has no config, and every setting is a default. */
  readonly file?: SourceFile;
  readonly settings: Field<ConfigFile>;
  readonly registries: readonly string[];
  /** The policy as a bound. Without `grants`, it puts no ceiling on them. */
  readonly ceiling: Partial<Envelope>;
  /**
   * The config that this one, or a root above it, extends. Its root is the copy's folder, and its
   * own `shared` is that of a root further up. The locator sets it, and the two below.
   */
  readonly shared?: Config;
  /** Why a copy that should bind this root cannot be used. Nothing may then be judged. */
  readonly copyFindings?: readonly Finding[];
  /** It is the file of `--config`. */
  readonly standsIn?: boolean;
  readonly gates: GatePolicy;
}

export function defaultConfig(root: string): Config {
  const settings = new Field<ConfigFile>(undefined, startOf(new SourceFile(root, ".")));
  return { root, settings, registries: [resolve(root, DEFAULT_REGISTRY)], ceiling: {}, gates: {} };
}

/** Any fault in a config stops the run: falling back to defaults would drop the policy unseen. */
export function readConfig(tree: Tree, path: string, root: string): Config {
  const { file, root: node, problems: parseProblems } = readDocument(tree, path);
  const { fields: settings, problems } = checkSchema(node, configFormat);
  const policy = settings.get("policy");
  const { granted, faults } = readListedGrants(policy.get("grants"), { wildcards: true });
  const gates = readGatePolicy(settings.get("gates"), (name) =>
    readText(tree, pathFrom(dirname(path), name)),
  );
  rejectConfig([
    ...parseProblems,
    ...problems,
    ...faults,
    ...gates.faults,
    ...misplacedRegistries(settings, root),
  ]);

  const folders = settings.get("templates").value ?? [DEFAULT_REGISTRY];
  return {
    root,
    file,
    settings,
    registries: [...new Set(folders.map((folder) => pathFrom(root, folder)))],
    ceiling: {
      grants: policy.get("grants").isAbsent ? undefined : grantsOf(granted),
      limits: policy.get("limits").value,
      isolation: policy.get("minIsolation").value,
    },
    gates: gates.policy,
  };
}

/** A path from a config, which may have been written on Windows. */
export function pathFrom(root: string, path: string): string {
  return resolve(root, path.replaceAll("\\", "/"));
}

function misplacedRegistries(settings: Field<ConfigFile>, root: string): Fault[] {
  return settings
    .get("templates")
    .givenItems()
    .flatMap(({ value, place: at }) => {
      const path = pathFrom(root, value);
      if (path === root || !isWithin(path, root))
        return {
          at,
          message: `the templates folder ${quote(value)} is not a folder inside the project`,
        };
      if (!isWithin(path, resolve(root, SHARED_FOLDER))) return [];
      const help = "Remove it: `extends` alone makes the shared templates known by id.";
      return { at, message: `the templates folder ${quote(value)} is in the shared copy`, help };
    });
}

export const invalidConfig: FindingKind = {
  id: "config",
  severity: "error",
  summary: "sandpact.yaml can be read, and has only known settings with valid values.",
  why: "Falling back to the defaults would silently drop the policy, so the command stops with exit 2.",
  help: "Correct the config.",
};

/** Throws a usage error if there is any fault. */
export function rejectConfig(faults: readonly Fault[]): void {
  const [first] = faults;
  if (!first) return;
  const findings = faults.map((fault) => toFinding(fault, invalidConfig));
  throw new SandpactError(
    "usage",
    `${first.at.file.label} is not a valid config: ${first.message}`,
    findings,
  );
}
