import { didYouMean, quote } from "../../finding/words.js";
import { tomlFormat } from "../toml-format.js";

const KEYS = [
  ...["template_id", "template_name", "id", "name", "team_id", "dockerfile"],
  ...["start_cmd", "ready_cmd", "cpu_count", "memory_mb"],
];

export const e2bFormat = tomlFormat("e2b", (top, tally) => {
  for (const [name, { key }] of top.entries()) {
    if (KEYS.includes(name)) continue;
    tally.remarks.push({
      kind: "false-limit",
      at: key,
      subject: name,
      message: `E2B does not read ${quote(name)}, so it limits nothing${didYouMean(name, KEYS)}`,
      help: "Remove it. Egress, lifetime and variables are set when a sandbox is created.",
    });
  }
  const names = ["template_name", "name", "template_id", "id"].map((key) => top.get(key));
  const dockerfile = top.get("dockerfile").written;
  return {
    fedBy: [...(dockerfile ? [dockerfile] : ["e2b.Dockerfile", "Dockerfile"]), ".dockerignore"],
    runtime: "e2b",
    image: names.map((name) => name.text()).find(Boolean),
    limits: { cpu: top.get("cpu_count").count(), memoryMb: top.get("memory_mb").count(128) },
  };
});
