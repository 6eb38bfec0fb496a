import secretsScript from "../../../guest/probe/secrets.sh?raw";
import statusScript from "../../../guest/probe/status.sh?raw";
import { PLACEHOLDER_PREFIX } from "../../egress/brokered.js";
import { isSecretName } from "../../finding/secrets.js";
import { listed, shellWord } from "../../finding/words.js";
import { DUMMY_PREFIX } from "../../runtimes/dummy-slots.js";
import type { Spec } from "../../runtimes/spec.js";
import type { Facts } from "../guest.js";
import { broken, held, type Probe, unproven } from "../probe.js";

export function secretsProbe(spec: Spec): Probe {
  const slots = spec.secretSlots;
  return {
    check: "secrets",
    declared: slots.length > 0 ? `only ${listed(slots)}` : "none",
    scripts: ({ marker }) => [
      statusScript,
      `marker=${shellWord(marker.value)} dummy_prefix=${DUMMY_PREFIX} placeholder_prefix=${PLACEHOLDER_PREFIX}\n${secretsScript}`,
    ],
    judge({ facts, marker }) {
      if (!facts.get("env-read")) return unproven("the environment cannot be read; it takes tr");
      const empty = slots.filter((name) => !facts.all("env").includes(name));
      const faults = [
        ...leaks(facts, "env", spec, marker.name),
        ...leaks(facts, "init", spec, marker.name).map((leak) => `in PID 1, ${leak}`),
        ...(empty.length > 0 ? [`not passed in: ${listed(empty)}`] : []),
      ];
      if (faults.length > 0) return broken(faults.join("; "));

      const found = slots.length > 0 ? `only ${listed(slots)}` : "none";
      if (facts.get("init-read")) return held(`${found}, in PID 1's environment too`);
      if (facts.get("sudo-uid") === "0")
        return unproven(`${found}, but PID 1's environment could not be read, even with sudo`);
      return held(`${found}; PID 1's environment is closed to the workload`);
    },
  };
}

function leaks(facts: Facts, source: "env" | "init", spec: Spec, markerName: string): string[] {
  const names = [...new Set(facts.all(source))];
  const [marked, dummies] = [facts.all(`${source}-marked`), facts.all(`${source}-dummy`)];
  const isMarker = (name: string) => name === markerName || marked.includes(name);
  const isSlot = (name: string) => spec.secretSlots.includes(name);
  const isBrokered = (name: string) => spec.brokered.some((each) => each.name === name);
  const placeholders = facts.all(`${source}-placeholder`);
  const others = names.filter((name) => !isMarker(name) && !Object.hasOwn(spec.env, name));
  const kinds = {
    "sandpact's own environment got in": names.filter(isMarker),
    undeclared: others.filter((name) => !isSlot(name) && !isBrokered(name) && isSecretName(name)),
    "not the dummy value": others.filter((name) => isSlot(name) && !dummies.includes(name)),
    "not the placeholder": others.filter(
      (name) => isBrokered(name) && !placeholders.includes(name),
    ),
  };
  return Object.entries(kinds).flatMap(([kind, found]) =>
    found.length > 0 ? `${kind}: ${listed(found, "and", 6)}` : [],
  );
}
