import { quote } from "../../finding/words.js";
import type { Rule } from "../rule.js";

export const setupInvalidPath: Rule = {
  id: "setup-invalid-path",
  category: "access",
  severity: "error",
  locked: true,
  summary:
    "Each entry of `setup.cacheKey` and `setup.cachePaths` is inside the workspace and outside `.git`. Only a key may be a glob.",
  why: "What is cached is put into later runs and left out of their patches, so it must be a part of the workspace that a reviewer can name.",
  help: "Write a path from the top of the workspace, such as node_modules. Have the installer write there.",
  yieldsTo: ["secret-value"],

  *template({ fields }) {
    for (const list of ["cacheKey", "cachePaths"] as const) {
      for (const { value, place } of fields.get("setup").get(list).givenItems()) {
        const reason = list === "cacheKey" ? whyNoKey(value) : whyNoCachePath(value);
        if (reason) yield { at: place, subject: value, message: `${quote(value)} ${reason}` };
      }
    }
  },
};

function whyNoCachePath(path: string): string | undefined {
  return whyOutside(path) ?? (/[*?[{]/.test(path) ? "is a glob; list each path" : undefined);
}

function whyNoKey(pattern: string): string | undefined {
  // Any choice between braces may start a path, or be a whole step of one.
  if (/^\{(?:[^{}]*,)?[/~]/.test(pattern)) return IS_ABSOLUTE;
  return whyOutside(pattern) ?? whyNotBelow(pattern.split(/[/{},]/));
}

const IS_ABSOLUTE = "is not a path from the top of the workspace";

function whyOutside(path: string): string | undefined {
  if (/\p{Cc}/u.test(path)) return "has a control character";
  if (/^(?:[/~$]|[A-Za-z]:[/\\])/.test(path)) return IS_ABSOLUTE;
  if (path.includes("\\")) return "has a backslash; write folders with /";
  const steps = path.split("/");
  return steps.every((step) => step === "." || step === "")
    ? "is the whole workspace"
    : whyNotBelow(steps);
}

function whyNotBelow(steps: readonly string[]): string | undefined {
  if (steps.includes("..")) return "has .., which may leave the workspace";
  return steps.some((step) => step.toLowerCase() === ".git") ? "is in .git" : undefined;
}
