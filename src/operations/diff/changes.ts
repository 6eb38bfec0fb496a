import type { DiffReport, Finding, GrantChange, OtherChange } from "../../generated/types.js";
import { collated, summarize } from "../../project/findings.js";

/** What one part of a repository adds to the report. */
export interface Changes {
  readonly widened?: readonly GrantChange[];
  readonly narrowed?: readonly GrantChange[];
  readonly changed?: readonly OtherChange[];
  readonly findings?: readonly Finding[];
  /** The files of the new side that were checked. */
  readonly templates?: readonly string[];
  readonly nativeFiles?: readonly string[];
  readonly nativeSandboxes?: number;
  readonly waived?: number;
}

export function reportOn(base: string, parts: readonly Changes[]): DiffReport {
  const sum = (key: "nativeSandboxes" | "waived") =>
    parts.reduce((total, part) => total + (part[key] ?? 0), 0);
  const templates = parts.flatMap((part) => part.templates ?? []);
  const findings = collated(parts.flatMap((part) => part.findings ?? []));
  return {
    formatVersion: 1,
    base,
    widened: parts.flatMap((part) => part.widened ?? []),
    narrowed: parts.flatMap((part) => part.narrowed ?? []),
    changed: parts.flatMap((part) => part.changed ?? []),
    nativeSandboxes: sum("nativeSandboxes"),
    files: [...templates, ...parts.flatMap((part) => part.nativeFiles ?? [])],
    findings,
    summary: summarize(findings, templates.length, sum("waived")),
  };
}
