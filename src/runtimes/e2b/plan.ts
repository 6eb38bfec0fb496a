import { createHash } from "node:crypto";
import type { BuildContext } from "../../registry/build-context.js";
import { builtName, type NamedImage } from "../../registry/image.js";
import {
  type EnforcementTable,
  enforced,
  type FieldEnforcement,
  type Plan,
  partial,
  unbounded,
  unsupported,
} from "../runtime.js";
import { builtFrom, type Spec } from "../spec.js";
import { priceOf } from "../support/cloud/price.js";
import { switchedSetup } from "../support/cloud/setup.js";
import { brokeringOf, headerRules, TRUST_VARIABLES } from "./brokering.js";
import { type E2bOptions, planEgress } from "./egress.js";
import { DEFAULT_TEMPLATE, fixedSize, HOBBY_LIFETIME_SECONDS, PRICES } from "./facts.js";

/** Every option is stated: E2B's defaults are open egress and public inbound traffic. */
export function planE2b(spec: Spec): Plan<E2bOptions> {
  const { timeoutSeconds } = spec.compute;
  const egress = planEgress(spec.egress);
  const inSetup = spec.setup && planEgress(spec.setup.egress);
  const template = templateName(spec.image);
  const limits = fixedSize(spec.image)?.size;
  // The launch gives each stored secret a name of its own run.
  const rules = spec.brokered.length > 0 && headerRules(spec.brokered, ({ name }) => name);
  return {
    options: {
      template,
      timeoutMs: timeoutSeconds * 1000,
      allowInternetAccess: egress.allowInternetAccess,
      // With public traffic, anyone could reach any port, whatever the egress rules.
      network: { ...egress.lists, ...(rules && { rules }), allowPublicTraffic: false },
      // A pause would store memory, secrets included, and a resume would outlast the deadline.
      lifecycle: { onTimeout: "kill", autoResume: false },
      // E2B gives these to every command of every user, so no secret is among them.
      envs: { ...(rules && TRUST_VARIABLES), ...spec.env },
      metadata: { "sandpact.template": spec.id },
      ...(inSetup && {
        setupNetwork: { allowInternetAccess: inSetup.allowInternetAccess, ...inSetup.lists },
      }),
    },
    enforcement: {
      ...enforcementOf(spec, template),
      egress: egress.enforcement,
      setup: inSetup && switchedSetup("E2B", inSetup.enforcement),
    },
    limits,
    price: priceOf(limits ?? spec.compute, PRICES),
  };
}

/** The size is fixed by the build, so another size is another template. */
export function builtImage(context: BuildContext, { cpu, memoryMb }: Spec["compute"]): string {
  const digest = createHash("sha256").update(`${context.digest} ${cpu} ${memoryMb}`).digest("hex");
  return builtName(context, digest, "-");
}

/** A bare name is E2B's own way to say "the current build". */
function templateName(image: NamedImage | undefined): string {
  if (!image) return DEFAULT_TEMPLATE;
  return image.tag && image.tag !== "latest" ? `${image.source}:${image.tag}` : image.source;
}

function enforcementOf(spec: Spec, template: string): Omit<EnforcementTable, "egress"> {
  const [mount] = spec.mounts;
  const [request] = spec.requests;
  const fixed = fixedSize(spec.image);
  const sizeIsFixed = (name: "cpu" | "memoryMb", unit: string): FieldEnforcement =>
    spec.build
      ? enforced(`the E2B template is built with ${spec.compute[name]} ${unit}`)
      : partial(
          `fixed when the E2B template is built${fixed ? `; ${fixed.image} has ${fixed.size[name]} ${unit}` : ""}`,
        );
  const needsPro = spec.compute.timeoutSeconds > HOBBY_LIFETIME_SECONDS;
  return {
    image: spec.image?.digest
      ? partial(`E2B boots the template ${template} by name, and cannot pin a digest`)
      : enforced(`E2B boots the template ${template}${builtFrom(spec)}`),
    cpu: sizeIsFixed("cpu", "vCPUs"),
    memory: sizeIsFixed("memoryMb", "MiB"),
    timeout: enforced(
      `E2B kills the sandbox at its deadline${needsPro ? "; over an hour needs the Pro plan" : ""}`,
    ),
    requests: unsupported(
      "E2B's rules can set a header, but cannot match a method or a path, or refuse a request",
      request && { kind: "request", ...request },
    ),
    brokering: brokeringOf(spec.brokered),
    ingress: partial(
      "no public traffic, but any port can be reached with the sandbox's access token",
    ),
    mounts: mount
      ? unsupported("E2B cannot mount host paths", {
          kind: "mount",
          mode: mount.mode,
          path: mount.path,
        })
      : enforced("the VM sees no host path"),
    secrets: enforced(
      "only declared slots are passed, with a command and never at create, by a way that E2B does not log",
    ),
    capabilities: partial("E2B drops none; they are confined by the VM"),
    root: spec.root
      ? enforced("commands run as root")
      : partial("commands run as a user who has sudo; root is confined by the VM"),
    disk: unbounded("fixed by the E2B template and the account's plan"),
    processes: unsupported("E2B has no process limit"),
  };
}
