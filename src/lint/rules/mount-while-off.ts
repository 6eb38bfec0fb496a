import type { Rule } from "../rule.js";

export const mountWhileOff: Rule = {
  id: "mount-while-off",
  category: "access",
  severity: "error",
  summary: "Nothing is mounted while `allowHostMounts` is false.",
  why: "A reviewer who reads the switch will believe that the sandbox sees nothing of the host.",
  help: "Remove the mounts, or set allowHostMounts to true.",

  *template({ envelope, mounts: [first] }) {
    const allow = envelope.get("allowHostMounts");
    if (!first || allow.value || allow.isUnreadable) return;
    const related = allow.isAbsent
      ? []
      : [{ at: allow.place, message: "mounts are turned off here" }];
    yield {
      at: first.host.place,
      message: "a host path is mounted, but allowHostMounts is false",
      related,
    };
  },
};
