import { posix } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import toolsScript from "../../../guest/probe/tools.sh?raw";
import { shellWord } from "../../finding/words.js";
import type { Tool } from "../../generated/types.js";
import { broken, held, type Judgement, type Probe, unproven } from "../probe.js";
import { whyNotStarted } from "../tool-start.js";
import { hasKnownVersionArgs, versionArgsOf, versionIn } from "../tool-version.js";

export const TOOL_SECONDS = 10;
/** A tool that takes no notice of --version, and is still running after this, has started. */
const START_SECONDS = 3;
const KILLED = "137";

export function toolProbe(tool: Tool, index: number): Probe {
  const { name, version: range } = tool;
  const key = `tool:${index}`;
  const program = posix.basename(name);
  const args = tool.versionArgs ?? versionArgsOf(program);
  const isAsked = range !== undefined || tool.versionArgs !== undefined;
  const seconds = isAsked || hasKnownVersionArgs(program) ? TOOL_SECONDS : START_SECONDS;
  const find = `find_tool ${key} ${shellWord(name)}`;
  const ask = `ask_tool ${key} ${seconds} "$found" ${args.map(shellWord).join(" ")}`;
  return {
    check: `tool:${name}`,
    declared: range ?? "present",
    ...(tool.required === false && { optional: true }),
    scripts: () => [toolsScript, `${find} && ${ask}`],
    judge({ facts }) {
      const path = facts.get(key);
      if (path === undefined) return broken("not found");

      // What it printed is never shown, since it may be anything that the sandbox can read.
      const command = [path, ...args].join(" ");
      const [exit, output] = [facts.get(`${key}:exit`), facts.all(`${key}:line`)];
      if (exit === undefined) return unproven(`${command} could not be started`);
      const cause = whyNotStarted(exit, output);
      if (cause) return broken(`${path} cannot start: ${cause} (exit ${exit})`);
      if (!isAsked && !hasKnownAnswer(program, output)) return held(path);
      if (exit === KILLED) return unproven(`${command} was killed, or took over ${TOOL_SECONDS} s`);
      // The numbers in an error message are no evidence of a version.
      if (exit !== "0") return unproven(`${command} exited with ${exit}; set versionArgs`);
      return range === undefined ? held(path) : judgeVersion(command, output, range);
    },
  };
}

/** BusyBox has options of its own for a tool of the same name. */
const hasKnownAnswer = (program: string, output: readonly string[]) =>
  hasKnownVersionArgs(program) && !output.some((line) => line.startsWith("BusyBox v"));

function judgeVersion(command: string, output: readonly string[], range: string): Judgement {
  const version = versionIn(output);
  if (!version) return unproven(`${command} printed no version; set versionArgs`);
  return satisfies(version, range) ? held(version) : broken(version);
}
