import { basename } from "node:path";
import type { BootResult, BootStatement, Check } from "../../generated/types.js";
import { packageVersion } from "../../package.js";
import type { Template } from "../../registry/template.js";
import { approverOf } from "./approver.js";
import { type Subject, sha256, type Version } from "./subject.js";

type Predicate = BootStatement["predicate"];

export interface Booted extends Pick<Predicate["sandpact"], "time" | "commit" | "imageId"> {
  readonly result: BootResult;
  readonly template: Template;
  readonly subject: Subject & Version;
}

export function statementOf(booted: Booted): BootStatement {
  const { result, template, time, commit, imageId } = booted;
  const { digest, repository, asWritten, builtFrom } = booted.subject;
  const { verdict, error, runtime, checks, findings } = result;
  const { gate } = template;
  const subject = { name: result.template, digest: { sha256: digest } };
  const gates = gate
    ? [{ name: basename(gate.file.path), digest: { sha256: sha256(gate.file.text) } }]
    : [];
  const tests = sorted(checks);
  const whenHeld = tests.warnedTests.length > 0 ? "WARNED" : "PASSED";
  return {
    _type: "https://in-toto.io/Statement/v1",
    subject: [subject],
    predicateType: "https://in-toto.io/attestation/test-result/v0.1",
    predicate: {
      result: verdict === "held" ? whenHeld : "FAILED",
      configuration: [subject, ...gates],
      ...tests,
      sandpact: {
        ...{ version: packageVersion(), time, verdict, error, runtime },
        ...{ repository, asWritten, builtFrom, commit, imageId },
        gate: gate
          ? {
              file: basename(gate.file.path),
              approvedBy: approverOf(template, findings),
              expires: gate.header.get("expires").value ?? null,
            }
          : null,
        checks,
      },
    },
  };
}

/**
 * in-toto has no word for "not observed", and reads a warning as a pass, so an unproven check fails.
 * A check that ran more than once is listed by its worst outcome.
 */
function sorted(
  checks: readonly Check[],
): Pick<Predicate, `${"passed" | "warned" | "failed"}Tests`> {
  const seen = new Set<string>();
  const take = (test: (check: Check) => boolean) =>
    checks.filter(test).flatMap(({ check }) => (!seen.has(check) && seen.add(check) ? check : []));
  const failedTests = take(
    ({ verdict, optional }) => !optional && (verdict === "broken" || verdict === "unproven"),
  );
  const warnedTests = take(({ verdict }) => verdict !== "held");
  return { passedTests: take(() => true), warnedTests, failedTests };
}
