import type { Runtime } from "../runtime.js";
import { ACCEPTS } from "./facts.js";
import { planMicrosandbox } from "./plan.js";

export const microsandbox: Runtime = {
  isolation: "vm",
  imageKind: "container",
  credentials: ["MSB_API_KEY"],
  accepts: ACCEPTS,
  testedAgainst:
    "The real SDK's `build()` and listing, with a stand-in for the VM; no VM has been booted.",
  suits: ["self-host", "self-hosted", "on-prem", "libkrun", "kvm"],
  lacksProxy:
    "microsandbox cannot filter by method or path, and swaps a secret into any header, not only the named one",
  plan: planMicrosandbox,
  lacksForWork:
    "a way to keep output off the disk: it copies all that a command prints, a patch or a secret too, into its exec.log",
  driver: async () => (await import("./launch.js")).driver,
};
