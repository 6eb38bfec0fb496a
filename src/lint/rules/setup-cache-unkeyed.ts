import type { Rule } from "../rule.js";

export const setupCacheUnkeyed: Rule = {
  id: "setup-cache-unkeyed",
  category: "form",
  severity: "warning",
  summary: "`setup.cachePaths` comes with a `cacheKey`.",
  why: "A cached set-up sees only the key's files, and runs again only when they change. With no key it would find no lock file, and its first result would be used for ever.",
  help: "List the files that decide the result, such as the lock file. If none does, write cacheKey: [].",

  *template({ fields }) {
    const setup = fields.get("setup");
    const paths = setup.get("cachePaths");
    if (paths.items().length > 0 && setup.get("cacheKey").isAbsent)
      yield { at: paths.key, message: "set-up has cachePaths, but no cacheKey" };
  },
};
