import statusScript from "../../../guest/probe/status.sh?raw";
import { CAPABILITIES } from "../../envelope/capabilities.js";
import { listed } from "../../finding/words.js";
import type { Spec } from "../../runtimes/spec.js";
import { broken, conceded, held, isPrivilegeConceded, type Probe, unproven } from "../probe.js";

/** The bounding set counts too: a program with file capabilities can gain whatever is in it. */
const SETS = { effective: "CapEff", permitted: "CapPrm", bounding: "CapBnd" };

const show = (names: readonly string[]) => listed(names, "and", 4) || "none";

export function capabilitiesProbe({ capabilities }: Spec): Probe {
  return {
    check: "capabilities",
    declared: listed(capabilities) || "none",
    scripts: () => [statusScript],
    judge(evidence) {
      const sets = Object.entries(SETS).map(([set, key]) => ({
        set,
        names: namesIn(evidence.facts.get(key)),
      }));
      const excess = sets.flatMap(({ set, names = [] }) => {
        const undeclared = names.filter((name) => !capabilities.includes(name));
        return undeclared.length > 0 ? `${set}: ${show(undeclared)}` : [];
      });
      if (excess.length > 0) {
        const verdict = isPrivilegeConceded(evidence, "capabilities") ? conceded : broken;
        return verdict(`undeclared, ${excess.join("; ")}`);
      }
      if (sets.some(({ names }) => !names)) return unproven("the capability sets cannot be read");
      if (sets.every(({ names }) => names?.length === 0)) return held("none, in any set");
      return held(sets.map(({ set, names = [] }) => `${set}: ${show(names)}`).join("; "));
    },
  };
}

/** A bit that a newer kernel has added goes by its number, so that it is never overlooked. */
function namesIn(mask: string | undefined): string[] | undefined {
  if (!mask || !/^[0-9a-f]{1,16}$/.test(mask)) return undefined;
  const bits = [...BigInt(`0x${mask}`).toString(2)].reverse();
  return bits.flatMap((bit, index) => (bit === "1" ? (CAPABILITIES[index] ?? `bit ${index}`) : []));
}
