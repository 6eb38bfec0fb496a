import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { parse } from "yaml";
import { execute } from "./cli.js";
import { folderWith } from "./files.js";

export type Values = Readonly<Record<string, string>>;
type Context = ReadonlyMap<string, unknown>;

export interface Action {
  readonly inputs: Record<string, { default: string }>;
  readonly outputs: Record<string, { value: string }>;
  readonly runs: {
    steps: { id?: string; if?: string; run?: string; env?: Values; with?: Values }[];
  };
}

export const readAction = (folder: string): Action =>
  parse(readFileSync(join(folder, "action.yml"), "utf8"));

export interface Job {
  readonly workspace: string;
  readonly inputs?: Values;
  readonly event?: object;
  readonly env?: NodeJS.ProcessEnv;
}

/** Runs the scripts of the action in `folder` as a runner does. An upload is only recorded. */
export async function runAction(folder: string, { workspace, inputs = {}, event = {}, env }: Job) {
  const action = readAction(folder);
  const temp = folderWith({ event: JSON.stringify(event), summary: "" });
  const context = new Map(
    Object.entries(action.inputs).map(([name, input]) => [
      `inputs.${name}`,
      inputs[name] ?? input.default,
    ]),
  );
  const uploads: Values[] = [];
  let [code, log] = [0, ""];
  for (const step of action.runs.steps) {
    if (code !== 0 || (step.if && !evaluate(step.if, context))) continue;
    if (step.run === undefined) {
      uploads.push(expanded(step.with, context));
      continue;
    }
    const output = join(folderWith({ output: "" }), "output");
    const outcome = await execute("bash", ["--norc", "-eo", "pipefail", "-c", step.run], {
      cwd: workspace,
      env: {
        PATH: process.env.PATH,
        ...env,
        GITHUB_ACTIONS: "true",
        GITHUB_ACTION_PATH: folder,
        GITHUB_WORKSPACE: workspace,
        GITHUB_EVENT_PATH: join(temp, "event"),
        GITHUB_STEP_SUMMARY: join(temp, "summary"),
        GITHUB_OUTPUT: output,
        RUNNER_TEMP: temp,
        ...expanded(step.env, context),
      },
    });
    code = outcome.code;
    log += outcome.stdout + outcome.stderr;
    for (const [, name, value = ""] of readFileSync(output, "utf8").matchAll(/^(.+?)=(.*)$/gm))
      context.set(`steps.${step.id}.outputs.${name}`, value);
  }
  const outputs = Object.entries(action.outputs).map(([name, { value }]) => [name, value]);
  return {
    code,
    log,
    uploads,
    summary: readFileSync(join(temp, "summary"), "utf8"),
    outputs: expanded(Object.fromEntries(outputs), context),
  };
}

export function expanded(values: Values | undefined, context: Context): Values {
  return Object.fromEntries(
    Object.entries(values ?? {}).map(([name, value]) => [
      name,
      String(value).replace(/\$\{\{(.*?)\}\}/gs, (_, text) => String(evaluate(text, context))),
    ]),
  );
}

/** With each name replaced by its value, as much of the expression language as we use is JavaScript. */
function evaluate(expression: string, context: Context): unknown {
  const known = (word: string) =>
    word.startsWith("'") ? word : JSON.stringify(context.get(word) ?? "");
  return runInNewContext(expression.replace(/'.*?'|[a-z][\w.-]*/g, known));
}
