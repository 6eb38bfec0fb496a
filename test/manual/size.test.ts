import { expect, test } from "vitest";
import { PAGES, textOf } from "../support/manual.js";

test("the manual, without the generated rules, has at most 25 pages and 26,000 words", () => {
  const pages = PAGES.filter((page) => page.startsWith("docs/") && page !== "docs/rules.md");
  const words = pages.flatMap((page) => textOf(page).trim().split(/\s+/));
  expect(pages.length).toBeLessThanOrEqual(25);
  expect(words.length).toBeLessThanOrEqual(26_000);
});
