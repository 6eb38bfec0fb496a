import type { Rule } from "../rule.js";

export const setupSecret: Rule = {
  id: "setup-secret",
  category: "form",
  severity: "warning",
  summary: "`setup.run` uses none of the template's secrets.",
  why: "Set-up runs the scripts of third parties, and its result is cached, so it gets no secret, brokered or not.",
  help: "Install from a host that needs no login, or do this step in the command.",

  *template({ fields, envelope, brokered }) {
    const run = fields.get("setup").get("run");
    if (!run.isGiven()) return;
    const used = new Set(run.value.match(/(?<=\$\{?)[A-Za-z_]\w*/g));
    const secrets = [
      ...envelope.get("secretSlots").givenItems(),
      ...brokered.map(({ name }) => name),
    ];
    for (const { value, place } of secrets) {
      if (!used.delete(value)) continue;
      yield {
        at: run.place,
        subject: value,
        message: `set-up uses ${value}, which only the command gets`,
        related: [{ at: place, message: "the secret" }],
      };
    }
  },
};
