import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { CHECKOUT } from "./cli.js";
import { folderWith } from "./files.js";

/** Node 22, with the newest E2B SDK. */
const NEWEST = process.env.SANDPACT_TEST_NEWEST_E2B ?? "";
export const NEWEST_LACK = existsSync(NEWEST)
  ? undefined
  : "`source .ci/tools` installs the newest SDK";

/** The program of a copy of the built package, which finds `folder` as the package `name`. */
export function sandpactWith(name: string, folder: string): string {
  const copy = folderWith();
  for (const part of ["bin", "dist", "templates", "schema", "package.json"])
    cpSync(join(CHECKOUT, part), join(copy, part), { recursive: true });
  const link = join(copy, "node_modules", name);
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(folder, link);
  return join(copy, "bin/sandpact.js");
}

export const withNewestE2b = () => [
  join(NEWEST, "bin/node"),
  sandpactWith("e2b", join(NEWEST, "node_modules/e2b")),
];
export const withNewestVercel = () => [
  join(NEWEST, "bin/node"),
  sandpactWith("@vercel/sandbox", join(CHECKOUT, "node_modules/vercel-sandbox-5")),
];
