import { SandpactError } from "../finding/error.js";
import { listed } from "../finding/words.js";
import type { Options } from "../options.js";
import { refuseOutside } from "../project/confine.js";
import { type ToolListing, z } from "./mcp-sdk.js";

/** What every call is given. `cwd` is the root. */
export interface Served extends Options {
  readonly cwd: string;
  readonly confined: true;
}

export interface Tool {
  readonly listing: ToolListing;
  /** Checks the arguments, and gives the command's JSON report. */
  call(input: unknown, options: Served): Promise<{ report: object; passed: boolean }>;
}

interface Definition<Shape extends z.ZodRawShape, Report> {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly input: Shape;
  report(input: z.output<z.ZodObject<Shape>>, options: Served): Promise<Report>;
  /** Whether the command would exit 0. Without it, every report does. */
  passes?(report: Report): boolean;
}

const PATH_ARGUMENTS = ["paths", "template", "old", "new"];

const READ_ONLY = {
  readOnlyHint: true,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
};

export function tool<Shape extends z.ZodRawShape, Report extends object>(
  definition: Definition<Shape, Report>,
): Tool {
  const { name, title, description } = definition;
  // A misspelt argument must not pass for a check of something else.
  const schema = z.strictObject(definition.input);
  const { $schema: _, ...inputSchema } = z.toJSONSchema(schema);
  return {
    listing: {
      name,
      title,
      description,
      inputSchema: inputSchema as ToolListing["inputSchema"],
      annotations: READ_ONLY,
    },
    async call(input, options) {
      const { data, error } = schema.safeParse(input);
      if (error) {
        const faults = error.issues.map(({ path, message }) =>
          path.length > 0 ? `${path.join(".")}: ${message}` : message,
        );
        throw new SandpactError("usage", `${name} has bad arguments: ${listed(faults, "and", 5)}`);
      }
      const paths = Object.entries(data).filter(([key]) => PATH_ARGUMENTS.includes(key));
      refuseOutside(
        options.cwd,
        paths.flatMap(([, value]) => value as string | string[]),
      );
      const report = await definition.report(data, options);
      return { report, passed: definition.passes?.(report) ?? true };
    },
  };
}
