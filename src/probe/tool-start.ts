/** What loaders, shells and language runtimes print when a program never gets to its own code. */
const COMPLAINTS: readonly (readonly [RegExp, string])[] = [
  [
    /error (?:while )?loading shared librar|error relocating|symbol lookup error|version `\w+_[\d.]+' not found/i,
    "a shared library that it needs is missing or too old",
  ],
  [
    /exec format error|cannot execute binary file|: (?:line )?\d+: syntax error/i,
    "it is for another architecture, or is damaged",
  ],
  [
    /jvm\.cfg|libjvm|libjava|java\.security|initialization of (?:VM|boot layer)|JAVA_HOME.* (?:not|invalid)|could not find or load main class|unable to access jarfile|UnsupportedClassVersionError/i,
    "its JVM cannot find or load its own files",
  ],
  [
    /ModuleNotFoundError|ImportError|No module named|Fatal Python error|Cannot find (?:module|package)|Can't locate \S+ in @INC|\(LoadError\)/,
    "a module that it needs is missing",
  ],
];

const CAUSE_OF_EXIT: Readonly<Record<string, string>> = {
  126: "it cannot be executed here: its architecture or its interpreter is wrong",
  127: "its interpreter, its loader or a program that it starts is missing",
  132: "it crashed on an instruction that this processor lacks",
  134: "it aborted",
  135: "it crashed",
  139: "it crashed",
};

/** Undefined if it succeeded, or failed in a way of its own, as over an option that it does not know. */
export function whyNotStarted(exit: string, output: readonly string[]): string | undefined {
  if (exit === "0") return undefined;
  const complaint = COMPLAINTS.find(([pattern]) => output.some((line) => pattern.test(line)));
  if (complaint) return complaint[1];
  // A tool such as nohup takes the option for a program, and exits as a shell would.
  const sawOption = exit === "127" && output.some((line) => line.includes("--version"));
  return sawOption ? undefined : CAUSE_OF_EXIT[exit];
}
