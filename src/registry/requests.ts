import type { Field, Given } from "../document/field.js";
import { Invalid } from "../envelope/invalid.js";
import {
  ALL_BELOW,
  DEFAULT_HEADER,
  parseHeader,
  parseMethod,
  parsePath,
  parseSite,
  type Site,
} from "../envelope/request.js";
import type { Fault } from "../finding/finding.js";
import type { Place } from "../finding/place.js";
import { quote } from "../finding/words.js";
import type { AllowedRequest, BrokeredSecret, TrustEnvelope } from "../generated/types.js";
import type { Granted } from "./listed-grants.js";

export interface Parsed<T> {
  readonly field: Field<string>;
  readonly value: T | Invalid;
}

export interface RequestEntry {
  readonly field: Field<AllowedRequest>;
  readonly site: Parsed<Site>;
  readonly methods: readonly Parsed<string>[];
  readonly paths: readonly Parsed<string>[];
}

export interface BrokerEntry {
  readonly field: Field<BrokeredSecret>;
  readonly name: Given<string>;
  readonly sites: readonly Parsed<Site>[];
  readonly header: Parsed<string>;
  readonly scheme: "bearer" | "basic" | "raw";
}

const parsed = <T>(field: Given<string>, parse: (text: string) => T | Invalid): Parsed<T> => ({
  field,
  value: parse(field.value),
});

const eachParsed = <T>(list: Field<string[]>, parse: (text: string) => T | Invalid) =>
  list.givenItems().map((field) => parsed(field, parse));

export function readRequests(envelope: Field<TrustEnvelope>): RequestEntry[] {
  return envelope
    .get("allowedRequests")
    .items()
    .flatMap((field) => {
      const [host, paths] = [field.get("host"), field.get("paths")];
      if (!host.isGiven()) return [];
      return {
        field,
        site: parsed(host, parseSite),
        methods: eachParsed(field.get("methods"), parseMethod),
        paths: paths.isAbsent ? [{ field: host, value: ALL_BELOW }] : eachParsed(paths, parsePath),
      };
    });
}

export function readBrokered(envelope: Field<TrustEnvelope>): BrokerEntry[] {
  return envelope
    .get("brokeredSecrets")
    .items()
    .flatMap((field) => {
      const [name, written] = [field.get("name"), field.get("header")];
      if (!name.isGiven() || written.isUnreadable) return [];
      const header = { field: written, value: parseHeader(written.value ?? DEFAULT_HEADER) };
      const scheme =
        field.get("scheme").value ?? (header.value === DEFAULT_HEADER ? "bearer" : "raw");
      return { field, name, sites: eachParsed(field.get("hosts"), parseSite), header, scheme };
    });
}

export function valid<T>(items: readonly Parsed<T>[]): { field: Field<string>; value: T }[] {
  return items.flatMap(({ field, value }) => (value instanceof Invalid ? [] : [{ field, value }]));
}

export function unreadableParts(items: readonly Parsed<unknown>[]): Fault[] {
  return items.flatMap(({ field: { place: at, value: text = "" }, value }) =>
    value instanceof Invalid
      ? { at, subject: text, message: `${quote(text)} ${value.reason}`, ...helpFor(text) }
      : [],
  );
}

/** For the usual slips. Any other gets its rule's help. */
function helpFor(text: string): { help?: string } {
  if (/^\w+:\/\//.test(text) && URL.canParse(text))
    return { help: `Write the host alone: ${quote(new URL(text).host)}.` };
  if (/^\/[^*]*(?<=\/)\*$/.test(text))
    return { help: `Write ${quote(`${text}*`)}, which covers that path and all below it.` };
  return {};
}

/** One method and one path of a rule. It is at the path. */
export interface RequestGranted extends Granted {
  readonly methodAt: Place;
}

export function requestGrants({ site, methods, paths }: RequestEntry): RequestGranted[] {
  return valid([site]).flatMap(({ value: to }) =>
    valid(paths).flatMap(({ field, value: path }) =>
      valid(methods).map(({ field: { place: methodAt }, value: method }) => ({
        grant: { kind: "request" as const, ...to, method, path },
        at: field.place,
        methodAt,
      })),
    ),
  );
}

export function brokerGrants({ name, sites, header: { value: header } }: BrokerEntry): Granted[] {
  if (header instanceof Invalid) return [];
  return valid(sites).map(({ field, value: site }) => ({
    grant: { kind: "broker", name: name.value, to: { ...site, header } },
    at: field.place,
  }));
}
