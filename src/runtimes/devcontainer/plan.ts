import { formatHostPath } from "../../envelope/host-path.js";
import { formatTarget } from "../../envelope/target.js";
import { listed } from "../../finding/words.js";
import { type EnforcementTable, enforced, type Plan, unsupported } from "../runtime.js";
import type { Mount, Spec } from "../spec.js";
import {
  confiningFlags,
  enforcementOf,
  HOME,
  imageName,
  scratchVolumes,
} from "../support/engine/plan.js";
import { OWN_MACHINE } from "../support/local-plan.js";
import { NO_ALLOWLIST, OPEN_NETWORK, TIMEOUT } from "./format.js";
import { planOwnFile } from "./own-file.js";

const hostVariable = (name: string) => `\${localEnv:${name}}`;
const BASES = { "/": "", "~": hostVariable("HOME"), ".": `\${localWorkspaceFolder}` };

/** The options are a whole devcontainer.json: the template's own, or else one that keeps its envelope. */
export function planDevcontainer(spec: Spec): Plan {
  if (spec.ownFile) return planOwnFile(spec, spec.ownFile);
  const image = imageName(spec.image);
  const isOffline = spec.egress.length === 0;
  // The format has no escape, so the tool would fill such a value from the host's environment.
  const expands = ([, value]: [string, string]) => value.includes("${");
  const variables = Object.entries(spec.env);
  const omitted = listed(variables.filter(expands).map(([name]) => name));
  return {
    options: {
      name: spec.id,
      image,
      runArgs: [
        ...(isOffline ? ["--network=none"] : []),
        ...confiningFlags(spec),
        ...scratchFlags(spec),
      ],
      // The group is given too: a user that the image does not know would get root's.
      containerUser: spec.root ? "root" : "1000:1000",
      updateRemoteUserUID: false,
      workspaceMount: "",
      workspaceFolder: HOME,
      mounts: spec.mounts.filter(canBeStated).map(mountText),
      appPort: isOffline ? [] : spec.ingressPorts,
      containerEnv: { HOME, ...Object.fromEntries(variables.filter((each) => !expands(each))) },
      remoteEnv: Object.fromEntries(spec.secretSlots.map((name) => [name, hostVariable(name)])),
    },
    enforcement: {
      ...enforcementOf(spec, image),
      ...networkEnforcement(spec),
      ...mountEnforcement(spec),
      image: enforced(`the planned file boots ${image} read-only`),
      secrets: enforced(
        `only declared slots are read from the host${omitted && `; the file leaves out ${omitted}, where the tool would expand a variable`}`,
      ),
      timeout: TIMEOUT,
    },
    price: OWN_MACHINE,
  };
}

/** A devcontainer.json cannot label a volume, so its folders are always in memory. */
function scratchFlags(spec: Spec): string[] {
  return scratchVolumes(spec).map(
    ({ containerPath, tmpfsKib = spec.compute.memoryMb * 1024 }) =>
      `--tmpfs=${containerPath}:rw,exec,nosuid,nodev,mode=1777,size=${tmpfsKib}k`,
  );
}

function networkEnforcement({ egress, ingressPorts }: Spec): Partial<EnforcementTable> {
  if (egress.length === 0) {
    const [port] = ingressPorts;
    if (port === undefined) return {};
    // The other local runtimes publish through a relay, which a devcontainer.json cannot state.
    const grant = { kind: "ingress", name: String(port) } as const;
    return { ingress: unsupported("it has no network, so no port can be published", grant) };
  }
  const open = egress.find((each) => formatTarget(each) === "*");
  return {
    egress: open
      ? unsupported(`it gets ${OPEN_NETWORK}`, { kind: "egress", target: open })
      : unsupported(NO_ALLOWLIST),
    ingress: enforced(
      ingressPorts.length > 0 ? "published on the host's loopback only" : "no port is published",
    ),
  };
}

function mountEnforcement({ mounts }: Spec): Partial<EnforcementTable> {
  const odd = mounts.find((mount) => !canBeStated(mount));
  if (!odd) return {};
  const reason = "the tool would misread a comma, a quote or a $ in a mount's path";
  return { mounts: unsupported(reason, { kind: "mount", mode: odd.mode, path: odd.path }) };
}

function canBeStated({ path, guestPath }: Mount): boolean {
  return !/[,"$\p{Cc}]/u.test(formatHostPath(path) + guestPath);
}

function mountText({ path: { base, up, segments }, guestPath, mode }: Mount): string {
  const source = [BASES[base], ...Array<string>(up).fill(".."), ...segments].join("/") || "/";
  return `type=bind,source=${source},target=${guestPath}${mode === "ro" ? ",readonly" : ""}`;
}
