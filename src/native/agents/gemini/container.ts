import type { Node } from "../../../document/node.js";
import type { Place } from "../../../finding/place.js";
import { maskSecrets } from "../../../finding/secrets.js";
import { Container, type Scope, settingOf } from "../../docker/container.js";
import { parseVolume } from "../../docker/mount-spec.js";
import { publish } from "../../docker/ports.js";
import { readRunArgs } from "../../docker/run-args.js";
import { sandboxOf } from "../../docker/sandbox-of.js";
import { composeVariables } from "../../docker/variables.js";
import type { SettingsFolder } from "../settings-folder.js";
import type { Variable, Variables } from "./variables.js";

const BY_DEFAULT = { byDefault: true };

/** What the `docker run` that Gemini builds grants, but for its project and its usual network. */
export function readContainer(
  engine: string,
  at: Place,
  { SANDBOX_FLAGS: flags, SANDBOX_MOUNTS: mounts, SANDBOX_PORTS: ports, ...rest }: Variables,
  { tally, files, project }: SettingsFolder,
) {
  const cause = "since Gemini passes it into its container";
  tally.mount("ro", "~/.config/gcloud", at, cause, BY_DEFAULT);
  for (const name of ["GEMINI_API_KEY", "GOOGLE_API_KEY"])
    tally.grant({ kind: "secret", name }, at, cause, BY_DEFAULT);

  const container = new Container(at);
  const scope: Scope = {
    expand: (text) => composeVariables(text, () => undefined),
    folderOf: () => project,
  };
  const listIn = (variable: Variable | undefined, spell: (entry: string) => string) =>
    (variable?.value.split(",") ?? []).flatMap((entry) =>
      variable && entry.trim()
        ? settingOf(spell(maskSecrets(entry.trim())), originOf(variable), scope)
        : [],
    );
  const runtime = engine === "runsc" ? [word("--runtime=runsc", at)] : [];
  readRunArgs(container, [...runtime, ...(flags ? wordsOf(flags) : [])], scope);
  for (const each of listIn(mounts, volumeOf)) container.mounts.push(parseVolume(each));
  for (const each of listIn(ports, (port) => `${port}:${port}`)) publish(container, each);

  const { granted, remarks, limits, protections } = sandboxOf(container, files, {});
  for (const each of granted.filter(({ byDefault }) => !byDefault))
    tally.granted.push({ ...each, cause: each.cause.replace("runArgs", "SANDBOX_FLAGS") });
  for (const each of remarks)
    tally.remarks.push({ ...each, message: each.message.replace("runArgs", "SANDBOX_FLAGS") });
  const image = rest.GEMINI_SANDBOX_IMAGE && maskSecrets(rest.GEMINI_SANDBOX_IMAGE.value);
  return {
    hasNoNetwork: container.networks.some(({ text }) => text === "none"),
    // On macOS, where no engine is named, none of this applies.
    traits: engine === "any" ? { image } : { image, limits, protections },
  };
}

const originOf = ({ name, at }: Variable) => ({ at, cause: `through ${name}` });

/** Unlike in Docker, a mount is read-only unless it says otherwise. */
function volumeOf(entry: string): string {
  const [from, to, options] = entry.split(":");
  return `${from}:${to || from}:${options || "ro"}`;
}

function word(real: string, place: Place): Node {
  const text = maskSecrets(real);
  return { kind: "scalar", place, value: text, text, unmasked: real };
}

/** Split as a shell would. */
function wordsOf({ value, at }: Variable): Node[] {
  const pieces = /"([^"]*)"?|'([^']*)'?|\\(.?)|([^\s"'\\]+)|(\s+)/gs;
  const words: string[] = [];
  let isOpen = false;
  for (const [, double, single, escaped, bare, gap] of value.matchAll(pieces)) {
    if (!gap) words.push(`${isOpen ? words.pop() : ""}${double ?? single ?? escaped ?? bare}`);
    isOpen = !gap;
  }
  return words.map((each) => word(each, at));
}
