import type { Rule } from "../rule.js";

export const brokerReadable: Rule = {
  id: "broker-readable",
  category: "access",
  severity: "error",
  locked: true,
  summary: "A brokered secret is not a secret slot too.",
  why: "A slot puts the value into the sandbox, which is what brokering promises not to do.",
  help: "Remove the name from secretSlots.",

  *template({ brokered, envelope }) {
    const places = new Map(brokered.map(({ name }) => [name.value, name.place]));
    for (const { value, place } of envelope.get("secretSlots").givenItems()) {
      const at = places.get(value);
      if (!at) continue;
      yield {
        at: place,
        subject: `secret:${value}`,
        message: `${value} is brokered, but this slot lets the sandbox read it`,
        related: [{ at, message: "it is brokered here" }],
      };
    }
  },
};
