import { printable } from "../../finding/printable.js";
import type { ImportReport } from "../../generated/types.js";

type Summary = Pick<
  ImportReport,
  "template" | "defaults" | "leftOver" | "notCarried" | "ignored" | "firewall"
>;

/** Users' text goes in indented blocks, where Markdown shows it as it is. */
export function readmeText(source: string, summary: Summary): string {
  const { template, defaults, leftOver, notCarried, ignored = [], firewall } = summary;
  const block = (lead: string, items: readonly string[] = []) =>
    items.length > 0 ? ["", lead, "", ...items.map((item) => `    ${printable(item)}`)] : [];
  return [
    `# ${template}`,
    ...block("This template was imported from:", [source]),
    ...block("The original gives no value for these fields, so they hold defaults:", defaults),
    ...block(
      "The original also has these grants or limits, which the template does not state:",
      leftOver.map(({ grant, cause }) => `${grant}, ${cause}`),
    ),
    ...block(
      "The work may need these settings, which are not carried:",
      notCarried?.map(({ setting, cause }) => `${setting}, ${cause}`),
    ),
    ...block("These keys of the original are dropped too:", ignored),
    ...block(
      "NET_ADMIN is not carried, since whoever can set a firewall inside can lift it. This template's egress is open. For an allowlist that is enforced outside the sandbox:",
      firewall?.steps,
    ),
    ...block(
      "The original's files name these hosts, and may allow more:",
      firewall?.hosts.map(({ host }) => host),
    ),
    "",
  ].join("\n");
}
