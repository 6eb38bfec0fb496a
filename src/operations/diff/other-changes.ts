import { excessGrants } from "../../envelope/envelope.js";
import { formatGrant, formatGrants } from "../../envelope/grant.js";
import { formatHostPath } from "../../envelope/host-path.js";
import { Invalid } from "../../envelope/invalid.js";
import { maskAssignments } from "../../finding/secrets.js";
import { quote } from "../../finding/words.js";
import type { OtherChange } from "../../generated/types.js";
import type { Config } from "../../registry/config.js";
import { DEFAULT_REGISTRY } from "../../registry/layout.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { brokerGrants } from "../../registry/requests.js";
import { resolvedTemplate } from "../../registry/resolved.js";
import type { Template } from "../../registry/template.js";
import { differs } from "../../source/differs.js";
import { contextChanges, imageFact } from "./image-changes.js";
import type { Pair } from "./pairs.js";
import { HIDDEN, type SettingChange } from "./setting-changes.js";

/** Settings by name, each in one spelling, so that reordering or respelling changes nothing. */
type Facts = ReadonlyMap<string, string | undefined>;

/** Entries that share a name are kept together, so that one cannot hide behind the other. */
export function factsOf(entries: readonly (readonly [string, string | undefined])[]): Facts {
  const values = new Map<string, Set<string>>();
  for (const [name, value] of entries) {
    if (value !== undefined) values.set(name, (values.get(name) ?? new Set<string>()).add(value));
  }
  return new Map([...values].map(([name, each]) => [name, [...each].sort().join("; ")]));
}

export function changedFacts(before: Facts, after: Facts): SettingChange[] {
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((what) => ({ what, from: before.get(what) ?? null, to: after.get(what) ?? null }))
    .filter(({ from, to }) => from !== to);
}

function canonical(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null)
    return value === undefined ? undefined : String(value);
  const sortKeys = (_: string, each: unknown) =>
    typeof each === "object" && each !== null && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)))
      : each;
  return JSON.stringify(value, sortKeys);
}

const prefixed = (prefix: string, values: object = {}) =>
  Object.entries(values).map(([name, value]) => [`${prefix}${name}`, canonical(value)] as const);

const asSet = (items: readonly string[] | undefined) =>
  items && `[${[...new Set(items)].sort().join(", ")}]`;

/** A template's fields that are compared in a form of their own, and then those that are only prose. */
const ACCOUNTED_FOR =
  /^(?:id|version|runtime|extends|status|baseImage|compute|trustEnvelope|preinstalledTools|setup|expectedRefusals|env|runtimeOptions|devcontainerJson|description|keywords|usagePattern|references|widening|\$schema|x-.*)$/;

export function templateChanges({ before, after, move }: Pair): OtherChange[] {
  const current = after ?? before;
  if (!current) return [];
  const stateOf = (template: Template | undefined) =>
    template && (template.folder.archived ? "archived" : "active");
  const states = changedFacts(
    new Map([["template", stateOf(before)]]),
    new Map([["template", stateOf(after)]]),
  );
  const moves = move && {
    what: "config",
    from: move.from.file?.label ?? null,
    to: move.to.file?.label ?? null,
  };
  const contents = before && after ? contentChanges(before, after) : [];
  // A value such as `--token abc` is plain text to a template, but is not for a pull request's comment.
  const shown = (text: string | null) => text && maskAssignments(text);
  return [...states, ...(moves ? [moves] : []), ...contents].map(({ what, from, to }) => ({
    template: current.folder.id,
    file: current.file.label,
    what,
    from: shown(from),
    to: shown(to),
  }));
}

function contentChanges(before: Template, after: Template): SettingChange[] {
  // Two sides share a file only if it is unchanged, and names no parent and no Dockerfile.
  if (before.file === after.file && before.gate?.file.path === after.gate?.file.path) return [];
  const [old, now] = [templateFacts(before), templateFacts(after)];
  if (old && now)
    return [
      ...changedFacts(old, now),
      ...contextChanges(before, after),
      ...coveredChanges(before, after),
      ...coveredSetupHosts(before, after),
    ];
  const fileOf = ({ home, file }: Template) => ({ tree: home.tree, path: file.path });
  const isSame = !old && !now && !differs(fileOf(before), fileOf(after));
  return isSame ? [] : [{ what: "contents that cannot be compared", from: HIDDEN, to: HIDDEN }];
}

/** What a broader grant covers is no widening, but it still changes what the runtime is asked for. */
function coveredChanges(before: Template, after: Template): SettingChange[] {
  const factsIn = ({ mounts, requested, granted }: Template) =>
    factsOf([
      ...mounts.map(({ guestPath, mode }) => [`mode of the mount on ${guestPath}`, mode] as const),
      [
        "grants beside its gaps",
        granted.length > requested.length ? asSet(formatGrants(grantsOf(requested))) : undefined,
      ],
    ]);
  const [old, now] = [grantsOf(before.granted), grantsOf(after.granted)];
  if (excessGrants(old, now).length + excessGrants(now, old).length > 0) return [];
  return changedFacts(factsIn(before), factsIn(after)).filter(({ from, to }) => from && to);
}

/** A host that the command has is no new grant for set-up, and yet set-up could not reach it before. */
function coveredSetupHosts(before: Template, after: Template): SettingChange[] {
  const ofSetup = ({ requested }: Template) =>
    grantsOf(requested).filter(({ kind }) => kind === "setup");
  const gainsUnseen = (one: Template, other: Template) => {
    const gained = excessGrants(ofSetup(one), ofSetup(other));
    return excessGrants(gained, grantsOf(other.granted)).length < gained.length;
  };
  if (!gainsUnseen(after, before) && !gainsUnseen(before, after)) return [];
  const hostsOf = (template: Template) =>
    asSet(resolvedTemplate(template)?.setup?.allowedEgressDomains) ?? null;
  return [{ what: "setup.allowedEgressDomains", from: hostsOf(before), to: hostsOf(after) }];
}

function templateFacts(template: Template): Facts | undefined {
  const resolved = resolvedTemplate(template);
  if (!resolved) return undefined;
  const { preinstalledTools = [], setup } = resolved;
  // A field that the format gains is listed until it is given a place here.
  const others = Object.entries(resolved).filter(([key]) => !ACCOUNTED_FOR.test(key));
  const mounts = template.mounts.flatMap(({ path, guestPath }) =>
    path instanceof Invalid ? [] : [[`mount on ${guestPath}`, formatHostPath(path)] as const],
  );
  const schemes = template.brokered.flatMap((entry) => {
    const username = entry.field.get("username").value;
    const how = username === undefined ? entry.scheme : `${entry.scheme} as ${quote(username)}`;
    return brokerGrants(entry).map(
      ({ grant }) => [`scheme of ${formatGrant(grant)}`, how] as const,
    );
  });
  return factsOf([
    ["id", template.folder.id],
    ["version", resolved.version],
    ["runtime", resolved.runtime],
    ["extends", resolved.extends],
    ["image", imageFact(template)],
    ["estimatedHourlyCost", canonical(resolved.compute.estimatedHourlyCost)],
    ["devcontainerJson", canonical(resolved.devcontainerJson)],
    ["gate", template.gate?.file.label.split("/").at(-1)],
    ["setup.run", setup?.run],
    ["setup.cacheKey", asSet(setup?.cacheKey)],
    ["setup.cachePaths", asSet(setup?.cachePaths)],
    ["expectedRefusals", asSet(resolved.expectedRefusals)],
    ...mounts,
    ...schemes,
    ...preinstalledTools.map(({ name, ...rest }) => [`tool ${name}`, canonical(rest)] as const),
    ...prefixed("env.", resolved.env),
    ...prefixed("runtimeOptions.", resolved.runtimeOptions),
    ...prefixed("", Object.fromEntries(others)),
  ]);
}

export function configChanges(before: Config, after: Config, root = after.root): OtherChange[] {
  // Where a root is gone, the config above it takes over, and has not changed itself.
  const file = ((after.root === root && after.file) || before.file || after.file)?.label;
  if (file === undefined) return [];
  return changedFacts(configFacts(before), configFacts(after)).map((change) => ({
    template: null,
    file,
    ...change,
  }));
}

function configFacts({ settings, ceiling }: Config): Facts {
  const { templates, gates, rules, policy, checks = [], waivers = [] } = settings.value ?? {};
  const source = settings.get("extends").value;
  return factsOf([
    ["extends.git", source?.git.replace(/(?<=^https?:\/\/).*@|(?<=\?).*/gi, HIDDEN)],
    ["extends.ref", source?.ref],
    ["extends.path", source?.path],
    ["gates.signers", gates?.signers],
    ["gates.scope", gates?.scope],
    ["gates.images", String(gates?.images ?? false)],
    ["templates", asSet(templates ?? [DEFAULT_REGISTRY])],
    ["policy.runtimes", asSet(policy?.runtimes)],
    ["policy.minIsolation", policy?.minIsolation],
    ["policy.grants", asSet(ceiling.grants?.map(formatGrant))],
    ["policy.agentSettings", String(policy?.agentSettings ?? false)],
    ...prefixed("policy.limits.", policy?.limits),
    ...prefixed("rules.", rules),
    ...checks.map(({ id, schema }) => [`check ${id}`, canonical(schema)] as const),
    ...waivers.map(({ rule, file, sandbox, subject, reason, expires }) => {
      const name = `waiver of ${rule} in ${file}${sandbox === undefined ? "" : ` (${sandbox})`}${subject ? ` for ${subject}` : ""}`;
      return [name, `${reason} (${expires ? `until ${expires}` : "no expiry"})`] as const;
    }),
  ]);
}
