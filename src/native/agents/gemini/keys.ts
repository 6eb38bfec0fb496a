import { join } from "node:path";
import { didYouMean, quote } from "../../../finding/words.js";
import type { Setting } from "../../setting.js";
import type { SettingsFolder } from "../settings-folder.js";

const OF_SANDBOX = ["enabled", "command", "image", "allowedPaths", "networkAccess"];
const SETTINGS = [
  ...["tools.sandbox", "tools.sandboxAllowedPaths", "tools.sandboxNetworkAccess"],
  "security.toolSandboxing",
];

/** Notes what Gemini passes over. True if the file speaks of a sandbox. */
export function checkKeys(top: Setting, { tally, files, project }: SettingsFolder): boolean {
  const sandbox = top.get("tools", "sandbox");
  const noteUnknown = (setting: Setting, guess: string) => {
    const message = `Gemini CLI has no setting ${quote(setting.name)}, so it limits nothing${guess}`;
    tally.remark("false-limit", setting, message, "Correct it, or remove it.");
  };
  const aboutSandbox = [top, top.get("tools"), top.get("security"), top.get("general")]
    .flatMap((section) => (section.node?.kind === "map" ? section.entries() : []))
    .filter(([name]) => /sandbox/i.test(name) && !/^[/_$]/.test(name));
  for (const [name, setting] of aboutSandbox) {
    if (SETTINGS.includes(setting.name) && !name.includes(".")) continue;
    const moved = SETTINGS.find((each) => each.endsWith(`.${name}`) || each === name);
    const [section, key] = moved?.split(".") ?? [];
    noteUnknown(
      setting,
      moved ? `; ${key} belongs under ${quote(`${section}`)}` : didYouMean(setting.name, SETTINGS),
    );
  }
  for (const [name, setting] of sandbox.node?.kind === "map" ? sandbox.entries() : [])
    if (!OF_SANDBOX.includes(name)) noteUnknown(setting, didYouMean(name, OF_SANDBOX));

  const isLoaded = top.get("policyPaths").items().length > 0;
  if (!isLoaded && files.tree.kind(join(project, ".gemini/policies")) === "folder") {
    tally.remarks.push({
      kind: "false-limit",
      at: top.key,
      subject: ".gemini/policies",
      message: "Gemini CLI does not load a project's .gemini/policies, so they limit nothing",
      help: "Name the folder in policyPaths, or move the policies to the user's own.",
    });
    return true;
  }
  return aboutSandbox.length > 0;
}
