import { SandpactError } from "../finding/error.js";
import type { Summary } from "../generated/types.js";
import { audit } from "../operations/audit/index.js";
import { compare } from "../operations/compare.js";
import { diffAgainst, diffPaths } from "../operations/diff/index.js";
import { explain } from "../operations/explain.js";
import { list } from "../operations/list.js";
import { pick } from "../operations/pick/index.js";
import { plan } from "../operations/plan.js";
import { show } from "../operations/show.js";
import { validate } from "../operations/validate.js";
import { z } from "./mcp-sdk.js";
import { type Tool, tool } from "./tool.js";

const text = (description: string) => z.string().min(1).describe(description);
const texts = (description: string) => z.array(z.string().min(1)).optional().describe(description);

const paths = texts("Files or folders in the project. The default is the whole project.");
const waivers = z
  .boolean()
  .optional()
  .describe("Set to false to also report the findings that waivers suppress.");
const template = text("A template's id, or the path of its folder.");
const hasNoError = ({ summary }: { summary: Summary }) => summary.errors === 0;
/** A list of every file that was checked would only fill the model's context. */
const brief = <Report extends { files?: unknown }>({ files: _, ...report }: Report) => report;

export const TOOLS: readonly Tool[] = [
  tool({
    name: "validate",
    title: "Validate templates",
    description:
      "Checks sandbox templates against the lint rules, their gates (approval files) and the policy. They pass only if summary.errors is 0. Each finding gives its file and line, and says how to fix it.",
    input: { paths, waivers },
    report: async ({ paths = [], waivers }, options) =>
      brief(await validate(paths, { ...options, waivers })),
    passes: hasNoError,
  }),
  tool({
    name: "audit",
    title: "Audit native configs",
    description:
      "Shows what dev container, compose, Fly, E2B and Kubernetes files and coding agents' settings (Claude Code, Codex, Cursor, Gemini CLI, sandbox-runtime) grant, with findings. What an agent must ask a person for is in asks, or marked asksOnce. They pass only if summary.errors is 0.",
    input: { paths, waivers },
    report: ({ paths = [], waivers }, options) => audit(paths, { ...options, waivers }),
    passes: hasNoError,
  }),
  tool({
    name: "diff",
    title: "Compare grants",
    description:
      "Shows which access (grants) a change adds and removes, and whether a gate (an approval file) approves each new grant. Give either base, or both old and new.",
    input: {
      base: text("The branch or commit that the working tree is to be merged into.").optional(),
      old: text(
        "The old version: a template, a templates folder or a project. Its config is used to check the change.",
      ).optional(),
      new: text("The new version, to compare with old.").optional(),
    },
    async report({ base, old, new: current }, options) {
      if (base && !old && !current) return brief(await diffAgainst(base, options));
      if (!base && old && current) return brief(await diffPaths(old, current, options));
      throw new SandpactError("usage", "diff takes either base, or both old and new");
    },
    passes: hasNoError,
  }),
  tool({
    name: "list",
    title: "List templates",
    description:
      "Lists templates with their runtime, grants, price and whether they are valid. With no paths, the built-in ones are listed too.",
    input: { paths },
    report: ({ paths = [] }, options) => list(paths, options),
  }),
  tool({
    name: "show",
    title: "Show a template",
    description: "Gives one template with all that it inherits, its grants and its findings.",
    input: { template },
    report: ({ template }, options) => show(template, options),
  }),
  tool({
    name: "pick",
    title: "Pick a template",
    description:
      "Chooses the valid template with the least access that a task needs. If no needs are given, it matches keywords in the task's description. If lacks is not empty, no template covers the needs.",
    input: {
      task: text("What the sandbox is for, in a sentence."),
      tools: texts("Programs that it needs: NAME or NAME@RANGE."),
      egress: texts("Hosts that it must reach."),
      requests: texts("Requests that it must make: METHOD:HOST/PATH."),
      secrets: texts(
        "The names of the secrets that it needs, never their values: NAME to read one, or NAME@HOST[/HEADER] only to use it there.",
      ),
      timeoutSeconds: z
        .int()
        .min(1)
        .optional()
        .describe("How long the sandbox must be able to run."),
    },
    report: ({ task, ...needs }, options) => pick(task, { ...options, ...needs }),
    passes: ({ lacks }) => lacks.length === 0,
  }),
  tool({
    name: "plan",
    title: "Plan a sandbox",
    description:
      "Gives the provider's create options for a template, what its runtime enforces, and the cost. It creates nothing. A plan may be used only if approved is true.",
    input: {
      template,
      set: texts("Narrows compute or trustEnvelope fields, as in compute.cpu=1."),
      runtime: text("Plans the same template for another runtime.").optional(),
      compare: z.boolean().optional().describe("true gives a plan for every runtime."),
    },
    async report({ template, set, runtime, compare: comparesAll }, options) {
      if (!comparesAll) return plan(template, { ...options, set, runtime });
      if (runtime === undefined) return compare(template, { ...options, set });
      throw new SandpactError("usage", "compare covers every runtime, so it takes no runtime");
    },
    passes: (report) =>
      "runtimes" in report ? report.runtimes.some(({ approved }) => approved) : report.approved,
  }),
  tool({
    name: "explain",
    title: "Explain a rule",
    description: "Explains why a rule exists and how to meet it, with examples.",
    input: {
      rule: text(
        "The id of a rule, as given in a finding. Without it, every rule is returned, which is long.",
      ).optional(),
    },
    report: ({ rule }, options) => explain(rule, options),
  }),
];
