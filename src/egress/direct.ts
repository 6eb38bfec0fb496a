// A program that ignores the proxy variables looks a name up and connects to it. So each exact name
// gets an address of the sandbox's loopback in /etc/hosts, where the relay listens on its ports.
import { formatSite, type Site } from "../envelope/request.js";
import { formatTarget, type Target } from "../envelope/target.js";
import { listed } from "../finding/words.js";
import type { Egress } from "./brokered.js";

/** Each takes one of the 1024 descriptors that a relay can count on. */
const MOST_DOORS = 250;
const FIRST_OPEN_PORT = 1024;
const OWN_NAME = /^(?:localhost|sandbox)$/;

type Network = Egress & {
  readonly ingressPorts: readonly number[];
  readonly options?: { readonly directHosts?: unknown };
};

/** Where in the sandbox a host answers. */
export interface Door extends Site {
  readonly address: string;
}

/** Hosts that only a program which uses the proxy can reach. */
export interface Gap {
  readonly hosts: readonly string[];
  readonly why: string;
}

export function doorsOf(spec: Network): { doors: Door[]; gaps: Gap[] } {
  if (spec.options?.directHosts === false) return { doors: [], gaps: [] };
  // /etc/hosts is written once, so it serves both phases. The proxy judges what comes to each door.
  const targets = [...spec.egress, ...(spec.setup?.egress ?? [])];
  const all = [...spec.brokered, ...spec.requests, ...targets.flatMap(sitesOf)];
  const sites = [...new Map(all.map((site) => [formatSite(site), site])).values()].filter(
    ({ host }) => !OWN_NAME.test(host),
  );
  // A listener on any address would keep the sandbox's own server from 0.0.0.0.
  const isTaken = ({ port }: Site) => spec.ingressPorts.includes(port);
  const free = sites.filter((site) => !isTaken(site));
  const names = [...new Set(free.slice(0, MOST_DOORS).map(({ host }) => host))];
  const doors = free
    .slice(0, MOST_DOORS)
    .map(({ host, port }) => ({ host, port, address: `127.77.0.${names.indexOf(host) + 1}` }));
  const inexact = targets.filter(({ host, port }) => host.kind !== "name" || port === "any");
  return {
    doors,
    gaps: [
      { hosts: [...new Set(inexact.map(formatTarget))], why: "only an exact name and port works" },
      gapOf(sites.filter(isTaken), "the port is one of ingressPorts"),
      gapOf(free.slice(MOST_DOORS), `only the first ${MOST_DOORS} names and ports work`),
    ],
  };
}

function sitesOf({ host, port }: Target): Site[] {
  if (host.kind !== "name") return [];
  return (typeof port === "number" ? [port] : [80, 443]).map((port) => ({ host: host.name, port }));
}

export const gapOf = (sites: readonly Site[], why: string): Gap => ({
  hosts: sites.map(({ host, port }) => `${host}:${port}`),
  why,
});

/** The names to add to the sandbox's /etc/hosts, each with its address. */
export const hostEntries = (spec: Network): [name: string, address: string][] => [
  ...new Map(doorsOf(spec).doors.map(({ host, address }) => [host, address])),
];

export const hostLines = (spec: Network): string =>
  hostEntries(spec)
    .map(([name, address]) => `${address} ${name}\n`)
    .join("");

/** Whether the relay or the workload must listen on a port that Linux keeps for root. */
export const needsLowPorts = (spec: Network): boolean =>
  [...doorsOf(spec).doors.map(({ port }) => port), ...spec.ingressPorts].some(
    (port) => port < FIRST_OPEN_PORT,
  );

/** One note for them all, or none. */
export function gapNotes(gaps: readonly Gap[]): string[] {
  const parts = gaps.flatMap(({ hosts, why }) =>
    hosts.length > 0 ? `${listed(hosts, "or")} (${why})` : [],
  );
  const who = "a program that ignores the proxy variables, such as ssh or Node 20's fetch,";
  return parts.length > 0 ? [`${who} cannot reach ${parts.join(", nor ")}`] : [];
}
