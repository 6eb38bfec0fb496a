import { formatGrant, formatGrants, grantValue } from "../../envelope/grant.js";
import { grouped } from "../../finding/group.js";
import type { AuditedRepository, AuditedSandbox, GrantCause } from "../../generated/types.js";
import { HOST_ROUTES, hostGrants } from "../../lint/host-routes.js";
import type { FoundFile } from "../../native/discover.js";
import { distinctGrants } from "../../native/distinct-grants.js";
import type { NativeGrant, NativeSandbox } from "../../native/sandbox.js";
import { isOverlaid } from "../../native/stand-ins.js";
import { grantsOf } from "../../registry/listed-grants.js";
import { labelOf, type Tree } from "../../source/tree.js";

export function describeSandboxes(tree: Tree, found: FoundFile): AuditedSandbox[] {
  return found.sandboxes.map((sandbox) => {
    const { name, isSidecar = false, agent, image, limits, protections, granted } = sandbox;
    const base = isOverlaid(sandbox) ? sandbox.origins?.[0] : undefined;
    return {
      file: found.file.label,
      format: found.format,
      repository: labelOf(tree, found.root),
      name,
      sidecar: isSidecar,
      laidOver: base && labelOf(tree, base),
      agent: agent?.tool,
      mentionsSandbox: agent?.mentionsSandbox,
      image,
      limits,
      protections: protections?.length
        ? protections.map(({ name, except }) => ({ name, except: except?.slice() }))
        : undefined,
      grants: formatGrants(grantsOf(granted)),
      details: grantsOf(distinctGrants(granted)).flatMap((grant) => {
        const value = grantValue(grant);
        return value === undefined ? [] : { grant: formatGrant(grant), value };
      }),
      causes: granted.map(causeOf),
      asks: agent?.asks.map(causeOf),
      denies: agent?.denies?.map(causeOf),
    };
  });
}

function causeOf({ grant, at, cause, byDefault = false, asksOnce }: NativeGrant): GrantCause {
  return {
    grant: formatGrant(grant),
    value: grantValue(grant),
    file: at.file.label,
    ...at.file.position(at.start),
    cause,
    byDefault,
    asksOnce,
  };
}

/** Nearly every agent can read the disk, so only what its settings add to the usual is a route. */
function asConfigured(sandbox: NativeSandbox): NativeSandbox {
  if (!sandbox.agent) return sandbox;
  const isUsual = ({ grant, byDefault }: NativeGrant) =>
    byDefault || formatGrant(grant) === "mount:ro:/";
  return { ...sandbox, granted: sandbox.granted.filter((each) => !isUsual(each)) };
}

/** It ranks last: such an agent is where most are, while a container with a route only seems apart. */
const switchedOff = (sandbox: NativeSandbox) =>
  sandbox.agent?.mentionsSandbox ? hostGrants(sandbox, "unsandboxed") : [];

/** The worst first. It goes by grants and not by findings: a waiver closes no route. */
export function rankRepositories(tree: Tree, files: readonly FoundFile[]): AuditedRepository[] {
  const ranked = grouped(files, ({ root }) => root).map((own) => {
    const sandboxes = own.flatMap((file) => file.sandboxes);
    const configured = sandboxes.map(asConfigured);
    const byKind = [
      ...HOST_ROUTES.map((route) => configured.flatMap(route)),
      sandboxes.flatMap(switchedOff),
    ].map((routes) => formatGrants(grantsOf(routes)));
    const grants = grantsOf(sandboxes.flatMap(({ granted }) => granted));
    const unread =
      formatGrants(grants.filter(({ kind }) => kind === "unresolved")).length +
      own.filter(({ problems }) => problems.length > 0).length;
    const path = labelOf(tree, own[0].root);
    return {
      weights: [...byKind.map(({ length }) => length), unread],
      repository: { path, sandboxes: sandboxes.length, routes: byKind.flat(), unread },
    };
  });
  const difference = (a: number[], b: number[]) =>
    b.map((weight, index) => weight - (a[index] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort((a, b) => difference(a.weights, b.weights)).map((each) => each.repository);
}

/** What holds for many sandboxes alike, and so is said once. */
export function notesOn(files: readonly FoundFile[]): string[] {
  const sandboxes = files.flatMap((file) => file.sandboxes);
  const hasForwarding = sandboxes.some(({ remarks }) =>
    remarks.some(({ kind }) => kind === "editor-forwarding"),
  );
  return [
    files.some(({ format, sandboxes }) => format === "devcontainer" && sandboxes.length > 0) &&
      "Image labels cannot be read offline. A dev container's image can add grants through them.",
    hasForwarding &&
      "Editor forwarding is outside the file: an editor may pass in your SSH agent, GPG keys and git logins, whatever the file says.",
    sandboxes.some(({ agent }) => agent) &&
      "Only the repository's settings of each agent are read. A user's own settings and flags can add more.",
  ].filter((note) => note !== false);
}
