import { execFileSync, spawnSync } from "node:child_process";
import ts from "typescript";
import { describeUnless } from "./needs.js";

export function describeWithPython(name: string, suite: () => void): void {
  const isThere = spawnSync("python3", ["--version"]).status === 0;
  describeUnless(isThere ? undefined : "python3 is missing", name, suite);
}

/** Bytes are compiled as a file is, with any encoding that a comment declares. */
const RECORDER = `
import json, sys, types
sys.modules["e2b"] = types.SimpleNamespace(Sandbox=types.SimpleNamespace(create=dict))
def run(code):
    names = {}
    exec(compile(code.encode(), "plan.py", "exec"), names)
    return {"create": names["sandbox"], "command": names["command_options"]}
json.dump([run(code) for code in json.load(sys.stdin.buffer)], sys.stdout)
`;

/** Runs each Python plan, and gives the arguments that it would pass to the SDK. */
export function runPython(codes: readonly string[], env: NodeJS.ProcessEnv = {}) {
  const printed = execFileSync("python3", ["-W", "error", "-c", RECORDER], {
    input: JSON.stringify(codes),
    env: { ...process.env, ...env },
    stdio: "pipe",
  });
  return JSON.parse(printed.toString()) as { create: Record<string, unknown>; command: object }[];
}

export const toJavaScript = (code: string, module: ts.ModuleKind) =>
  ts.transpileModule(code, { compilerOptions: { module, target: ts.ScriptTarget.ES2022 } })
    .outputText;
