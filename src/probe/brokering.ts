import brokeredScript from "../../guest/probe/brokered.sh?raw";
import searchScript from "../../guest/probe/search.sh?raw";
import statusScript from "../../guest/probe/status.sh?raw";
import { placeholders } from "../egress/brokered.js";
import { base64Within } from "../finding/base64.js";
import { count, listed, shellWord } from "../finding/words.js";
import type { Check } from "../generated/types.js";
import type { Sandbox } from "../runtimes/driver.js";
import { dummyBrokered } from "../runtimes/dummy-slots.js";
import type { Spec } from "../runtimes/spec.js";
import { type Facts, lackOfRoom, runScript } from "./guest.js";
import { broken, held, type Judgement, unproven } from "./probe.js";

const SEARCH_SECONDS = 60;
/** An image's programs, which can be many gigabytes, and on bubblewrap are this machine's. */
const PROGRAMS = ["/usr", "/lib", "/nix", "/snap"];

const namesOf = (spec: Spec) => Object.keys(placeholders(spec));

export function listBrokeringProbe(spec: Spec): Pick<Check, "check" | "declared">[] {
  const names = namesOf(spec);
  return names.length > 0 ? [{ check: "brokering", declared: `no value of ${listed(names)}` }] : [];
}

/** Looks for the dummies that the broker was given. `facts` are those of secrets.sh. */
export async function probeBrokering(
  sandbox: Pick<Sandbox, "exec">,
  { spec, facts, signal }: { spec: Spec; facts: Facts; signal: AbortSignal },
): Promise<Check[]> {
  const [listing] = listBrokeringProbe(spec);
  if (!listing) return [];
  const skipped = [...PROGRAMS, ...spec.mounts.map(({ guestPath }) => guestPath)];
  const tests = skipped.map((path) => `-o -path ${shellWord(path.replace(/[*?[\\]/g, "\\$&"))}`);
  const patterns = Object.values(dummyBrokered(spec)).flatMap(patternsOf).join("\n");
  const script = [
    statusScript,
    `search_sh=${shellWord(searchScript)} patterns=${shellWord(patterns)}`,
    `set -- ${tests.join(" ")}`,
    brokeredScript,
  ].join("\n");
  const options = { env: placeholders(spec), signal, timeoutMs: SEARCH_SECONDS * 1000 };
  return [{ ...listing, ...judge(spec, facts, await runScript(sandbox, script, options)) }];
}

/**
 * What matches the end of a value, as text and in base64. No pattern holds the value or matches
 * itself, since a runtime may keep the script in a file, and sudo logs its arguments.
 */
function patternsOf(value: string): string[] {
  const end = value.slice(value.indexOf("-") + 1);
  const spellings = [end, ...[0, 1, 2].map((shift) => base64Within(Buffer.from(end), shift))];
  return spellings.map((spelling) => spelling.replace(/^./, "[$&]"));
}

function judge(spec: Spec, environment: Facts, search: Facts | undefined): Judgement {
  const searches = [
    search?.all("own") ?? [],
    ...(search?.get("sudo-uid") === "0" ? [search.all("root")] : []),
  ];
  const found = new Set(searches.flat().filter((line) => line.startsWith("/")));
  if (found.size > 0) return broken(`the dummy value is in ${listed([...found], "and", 6)}`);
  if (!environment.get("env-read")) return unproven("the environment cannot be read; it takes tr");
  const lacking = namesOf(spec).filter(
    (name) => !environment.all("env-placeholder").includes(name),
  );
  if (lacking.length > 0) return broken(`no placeholder in ${listed(lacking)}`);
  if (!searches.every((lines) => lines.includes("done"))) {
    const cause = search ? "it takes find and grep" : `it took over ${SEARCH_SECONDS} s`;
    return unproven(`the search did not end: ${lackOfRoom(spec.compute.maxProcesses) ?? cause}`);
  }
  const read = Math.max(...searches.map((lines) => lines.filter((line) => line === "read").length));
  const outside = listed([...PROGRAMS, ...(spec.mounts.length > 0 ? ["the mounts"] : [])]);
  return held(
    `only a placeholder; searched ${count(read, "environment")}, every command line, and files up to 1 MiB that are in /etc or /run or changed in the last 10 minutes, outside ${outside}${searches.length > 1 ? ", with sudo too" : ""}`,
  );
}
