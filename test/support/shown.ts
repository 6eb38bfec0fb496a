import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import type { ShowReport } from "../../src/generated/types.js";
import { reportOf } from "./cli.js";

/** A template's digest, as an auditor would compute it. */
export async function digestShown(root: string, id: string): Promise<string> {
  const { template } = (await reportOf<ShowReport>(root, ["show", id])).report;
  return createHash("sha256")
    .update(String(canonicalize(template)))
    .digest("hex");
}
