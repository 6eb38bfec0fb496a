/** What shows that a file defines or creates a sandbox. Each pattern takes linear time. */
interface Sign {
  readonly holds: string;
  /** The names of the files that are searched for it. */
  readonly names: RegExp;
  readonly pattern: RegExp;
  /** What the file must also have somewhere, such as an import. */
  readonly needs?: RegExp;
}

const CODE = /\.(?:[cm]?[jt]sx?|py|ipynb|go|rs|rb)$/;
const YAML = /\.ya?ml$/i;
/** A name with no dot may be a script too. */
const SCRIPT =
  /\.(?:(?:ba|z|k)?sh|fish|ps1|bat|cmd|mk|just|ya?ml|service|nix)$|^(?:makefile|jenkinsfile)\.|^\.justfile$|^package\.json$|^\.?mise\.toml$|^(?!readme$|changelog$|news$|install$|notes$|todo$)[^.]+$/i;

const call = (holds: string, pattern: RegExp, needs?: RegExp): Sign => ({
  holds,
  names: CODE,
  pattern,
  needs,
});

const CALLS = [
  // E2B, Vercel, Modal, microsandbox, Deno and others all spell it so.
  call(
    "Sandbox.create",
    /Sandbox(?:Instance)?(?:\.|::)(?:create|beta_create|betaCreate)(?:\.aio)?\(/,
  ),
  call("E2B's Sandbox()", /\b(?:Async)?Sandbox\(/, /^[ \t"]*(?:from|import) e2b/m),
  call("Daytona's create", /(?:daytona|client|\))\.create\(/i, /\b(?:Async)?Daytona\(/),
  call("SandboxClient", /\bSandboxClient\(/, /agent(?:ic)?_sandbox/),
  call("sandboxes.create", /sandboxes\.create\(/),
  call("devboxes.create", /\bdevboxes\.create\w{0,30}\(/),
  call("createSprite", /\.create_?sprite\(/i),
  call("getSandbox", /\bgetSandbox\(/, /@cloudflare\/sandbox/),
  call("SandboxManager.initialize", /\bSandboxManager\.initialize\(/),
  call(
    "an agent SDK's sandbox option",
    /\bsandbox(?:_?mode)?["']? ?[:=] ?[{"']/i,
    /claude.agent.sdk|codex.sdk/,
  ),
  call(
    "Docker's containers.run",
    /\bcontainers\.(?:run|create)\(/,
    /\b(?:import|from) (?:docker|podman)\b/,
  ),
  call("Docker's createContainer", /\.(?:createContainer|ContainerCreate)\(/),
];

/** Each program, with the verbs by which it starts a sandbox. With none, an option follows it. */
const PROGRAMS: Readonly<Record<string, readonly string[]>> = {
  docker: ["run", "create", "sandbox"],
  podman: ["run", "create"],
  nerdctl: ["run", "create"],
  kubectl: ["run"],
  sbx: ["run", "create", "env"],
  msb: ["run", "create"],
  openshell: ["sandbox"],
  bwrap: [],
  firejail: [],
  nsjail: [],
  "sandbox-exec": [],
  "systemd-nspawn": [],
};

const GAP = String.raw`(?:[ \t]|\\\n){1,40}`;
/** It does not follow `echo`, which only speaks of it. */
const UNSAID = String.raw`(?<!\b(?:echo|printf|name:|description:) [^\n;|&(]{0,200})`;

function commandSigns(program: string, verb?: string): Sign[] {
  const holds = verb ? `${program} ${verb}` : program;
  const next = verb ? String.raw`(?:container )?${verb}\b` : String.raw`(?:-|"?\$)`;
  // A Makefile or a script often keeps the program in a variable of its name.
  const spelled = `(?:${program}(?:\\.exe)?|${program.toUpperCase()}[)}"]{0,2})`;
  const inList = verb ? String.raw`[\s,[]{1,40}["']${verb}["']` : String.raw`[\s,[]{1,40}["']-`;
  const started = String.raw`(?:exec|spawn|system|run|call|open|output|Sync|\$)[(\s]{0,40}f?["'\x60]`;
  return [
    { holds, names: SCRIPT, pattern: new RegExp(`\\b${spelled}${GAP}${next}${UNSAID}`) },
    call(holds, new RegExp(`${program}(?:["']${inList}| ${next}(?<=${started}[\\w -]{1,40}))`)),
  ];
}

const COMMANDS = Object.entries(PROGRAMS).flatMap(([program, verbs]) =>
  verbs.length > 0 ? verbs.flatMap((verb) => commandSigns(program, verb)) : commandSigns(program),
);

const ANYTHING = /\S/;

const DEFINITIONS: Sign[] = [
  {
    holds: "a Docker Sandboxes environment",
    names: /(?:^|\.)sbxenv(?:\..+)?\.ya?ml$/i,
    pattern: ANYTHING,
  },
  {
    holds: "a Docker Sandboxes kit",
    names: /^spec\.ya?ml$/,
    pattern: /^kind: *["']?(?:sandbox|mixin|agent)\b/m,
    needs: /^schemaVersion:/m,
  },
  {
    holds: "an OpenShell policy",
    names: YAML,
    pattern: /^(?:filesystem_policy|network_policies|landlock):/m,
  },
  { holds: "a microsandbox project", names: /^Sandboxfile$/, pattern: ANYTHING },
  { holds: "a Seatbelt profile", names: /\.sb(?:pl)?$/, pattern: /^\((?:allow|deny) /m },
  {
    holds: "a Firejail profile",
    names: /.\.profile$/,
    pattern: /^(?:caps\.drop|noroot|nonewprivs)\b/m,
  },
  {
    holds: "an nsjail config",
    names: /\.cfg$/,
    pattern: /^(?:clone_new\w+|rlimit_as|seccomp_string):/m,
  },
  { holds: "a Podman Quadlet", names: /\.container$/, pattern: /^\[Container\]/m },
  { holds: "a Vagrant machine", names: /^Vagrantfile$/, pattern: /\bVagrant\.configure\b/ },
  { holds: "a Gitpod workspace", names: /^\.gitpod\.ya?ml$/, pattern: ANYTHING },
  {
    holds: "a Cloudflare container",
    names: /^wrangler\.(?:toml|jsonc?)$/,
    pattern: /^\[\[containers\]\]|"containers" *:/m,
  },
  {
    holds: "a Terraform container or pod",
    names: /\.tf$/,
    pattern:
      /^resource +"(?:docker_container|fly_machine|kubernetes_(?:pod|deployment|job)(?:_v1)?)"/m,
  },
];

/** Every sign in code has one of these words, and most code has none. */
export const mayHoldSign = (name: string, text: string): boolean =>
  !CODE.test(name) || TELLING_WORD.test(text);

const TELLING_WORD = new RegExp(
  ["andbox", "Daytona", "devbox", "prite\\(", "ontainers\\.", "Container(?:Create)?\\("]
    .concat(Object.keys(PROGRAMS))
    .join("|"),
);

export const SIGNS: readonly Sign[] = [...DEFINITIONS, ...CALLS, ...COMMANDS];
