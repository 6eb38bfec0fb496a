import { posix } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import toolsScript from "../../../guest/probe/tools.sh?raw";
import { shellWord } from "../../finding/words.js";
import type { Tool } from "../../generated/types.js";
import { broken, held, type Probe, unproven } from "../probe.js";
import { versionArgsOf, versionIn } from "../tool-version.js";

export const TOOL_SECONDS = 10;
const KILLED = "137";

export function toolProbe(tool: Tool, index: number): Probe {
  const { name, version: range } = tool;
  const key = `tool:${index}`;
  const args = tool.versionArgs ?? versionArgsOf(posix.basename(name));
  const find = `find_tool ${key} ${shellWord(name)}`;
  const ask = `ask_tool ${key} ${TOOL_SECONDS} "$found" ${args.map(shellWord).join(" ")}`;
  return {
    check: `tool:${name}`,
    declared: range ?? "present",
    ...(tool.required === false && { optional: true }),
    scripts: () => [toolsScript, range === undefined ? find : `${find} && ${ask}`],
    judge({ facts }) {
      const path = facts.get(key);
      if (path === undefined) return broken("not found");
      if (range === undefined) return held(path);

      // What it printed is never shown, since it may be anything that the sandbox can read.
      const command = [path, ...args].join(" ");
      const exit = facts.get(`${key}:exit`);
      if (exit === undefined) return unproven(`${command} could not be started`);
      if (exit === KILLED) return unproven(`${command} was killed, or took over ${TOOL_SECONDS} s`);
      // The numbers in an error message are no evidence of a version.
      if (exit !== "0") return unproven(`${command} exited with ${exit}; set versionArgs`);
      const version = versionIn(facts.all(`${key}:line`));
      if (!version) return unproven(`${command} printed no version; set versionArgs`);
      return satisfies(version, range) ? held(version) : broken(version);
    },
  };
}
