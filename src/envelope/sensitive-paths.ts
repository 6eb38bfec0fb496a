import { formatHostPath, type HostPath } from "./host-path.js";

/** Patterns are lower case, since macOS ignores case. A `*` is any one segment. */
type Entry = readonly [pattern: readonly string[], what: string];

const entries = (what: string, paths: string[]) =>
  paths.map((path): Entry => [path.split("/"), what]);

const ENGINE = "a container engine's socket";
const HYPERVISOR = "a hypervisor's socket";
const CREDENTIALS = "credentials";

const ENGINES = [
  ...["docker", "containerd", "podman", "crio", "k3s", "k0s", "buildkit", "lxd", "incus", "lxc"],
  ...[
    "cri-dockerd",
    "balena-engine",
    "sysbox",
    "containers",
    "rancher",
    "gvisor",
    "runsc",
    "runc",
    "crun",
  ],
];
const HYPERVISORS = [
  ...["libvirt", "qemu-server", "xen", "xenstored", "firecracker", "firecracker-containerd"],
  ...["cloud-hypervisor", "kata-containers", "vc", "multipass_socket"],
  ...["qemu", "vmware", "lima", "virtualbox", "vbox", "crosvm"],
];
const SERVICES = ["user", "dbus", "systemd"];

/** Coding agents keep their logins here, beside their prompts. */
const AGENT_FOLDERS = [
  ...[".claude", ".codex", ".gemini", ".cursor", ".copilot", ".qwen", ".openhands", ".continue"],
  ...[".openhands-state", ".factory", ".kiro", ".cline", ".codeium", ".pi/agent", ".config/claude"],
  ...[".config/opencode", ".config/goose", ".config/amp", ".config/crush", ".config/cursor"],
];

const IN_HOME = [
  ...entries(CREDENTIALS, [
    ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".npmrc", ".pypirc"],
    ...[".git-credentials", ".password-store", ".vault-token", ".terraform.d", ".fly", ".e2b"],
    ...[".pgpass", ".my.cnf", ".oci", ".s3cfg", ".boto", ".gem/credentials", ".cargo/credentials"],
    ...[".minikube", ".talos", ".k3d", ".k0s", ".config/k3d", ".config/argocd", ".tsh", ".step"],
    ...[".config/helm/repositories.yaml", ".config/helm/registry", ".terraformrc", ".dockercfg"],
    ...[".pulumi/credentials.json", ".config/sops", ".config/doctl", ".config/hcloud", ".aliyun"],
    ...[".config/scw", ".config/openstack", ".config/rclone", ".bluemix", ".gsutil", ".modal.toml"],
    ...[".databrickscfg", ".snowflake", ".snowsql", ".dbt", ".kaggle", ".cloudflared", ".doppler"],
    ...[".wrangler", ".config/.wrangler", ".config/netlify", ".local/share/com.vercel.cli"],
    ...[".config/glab-cli", ".config/hub", ".config/github-copilot", ".1password", ".mozilla"],
    ...[".config/google-chrome", ".config/chromium", ".huggingface"],
    ...[
      ".config/git/credentials",
      ".config/gh",
      ".config/gcloud",
      ".config/op",
      ".config/containers",
      ".cargo/credentials.toml",
    ],
    ...[".local/share/keyrings", "library/keychains"],
    ...AGENT_FOLDERS,
    ...[".claude.json", ".aider.conf.yml", ".local/share/opencode", ".local/share/amp"],
  ]),
  ...entries(ENGINE, [".colima", ".orbstack", ".rd", ".lima", ".local/share/containers"]),
  ...entries(ENGINE, ["library/containers/com.docker.docker", ".finch"]),
  ...entries(HYPERVISOR, [".config/libvirt", ".crc"]),
];

const HOMES = [
  "root",
  "home/*",
  "users/*",
  "var/home/*",
  "var/root",
  "private/var/root",
  "mnt/c/users/*",
];

const ON_DISK = [
  ...entries("the kernel's interfaces", ["proc", "sys", "dev"]),
  ...entries("the host's configuration", ["etc", "private/etc"]),
  ...["run", "var/run", "private/var/run"].flatMap((run) => [
    ...entries(
      ENGINE,
      ["docker.sock", ...ENGINES].map((name) => `${run}/${name}`),
    ),
    ...entries(
      HYPERVISOR,
      HYPERVISORS.map((name) => `${run}/${name}`),
    ),
    ...entries(
      "the sockets of the host's services",
      SERVICES.map((name) => `${run}/${name}`),
    ),
    ...entries(CREDENTIALS, [`${run}/secrets`]),
  ]),
  ...entries("a container engine's storage", [
    ...[...ENGINES, "kubelet", "etcd", "minikube"].map((name) => `var/lib/${name}`),
    ...["var/snap/docker", "var/snap/lxd", "var/snap/microk8s"],
  ]),
  ...entries("a hypervisor's storage", ["var/lib/libvirt", "var/snap/multipass"]),
];

/** What the host runs, or reads to decide what to run. Reading it is harmless, and writing it is not. */
const RUN = "files that the host runs";

const RUN_IN_HOME = entries(RUN, [
  ...[".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"],
  ...[".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".oh-my-zsh", ".bashrc.d"],
  ...[
    ".cshrc",
    ".tcshrc",
    ".kshrc",
    ".login",
    ".xprofile",
    ".xinitrc",
    ".xsessionrc",
    ".gitconfig",
  ],
  ...[
    "git",
    "fish",
    "zsh",
    "nushell",
    "systemd",
    "autostart",
    "environment.d",
    "nvim",
    "mise",
    "direnv",
    "tmux",
  ].map((name) => `.config/${name}`),
  ...["bin", ".local/bin", ".cargo/bin", "go/bin", ".deno/bin", ".bun/bin", ".npm-global"],
  ...[".nvm", ".pyenv", ".rbenv", ".asdf", ".linuxbrew", "library/launchagents"],
  ...[
    ".volta",
    ".sdkman",
    ".rustup",
    ".rvm",
    ".fnm",
    ".nodenv",
    ".goenv",
    ".jenv",
    ".tfenv",
    ".ghcup",
  ],
  ...[
    ".krew",
    ".yarn/bin",
    ".dotnet/tools",
    ".nix-profile",
    "miniconda3",
    "anaconda3",
    "miniforge3",
  ],
  ...["mise", "fnm", "pipx", "nvim", "bash-completion"].map((name) => `.local/share/${name}`),
  ...[
    ".bash_completion",
    ".bash_completion.d",
    ".bash_functions",
    ".profile.d",
    ".pam_environment",
  ],
  ...[".zshrc.d", ".zsh", ".zprezto", ".zinit", ".xsession", ".direnvrc", ".tmux.conf"],
  ...[".vimrc", ".vim", ".emacs", ".emacs.d", ".vscode/extensions"],
]);

const RUN_ON_DISK = entries(RUN, [
  ...["usr", "bin", "sbin", "lib", "lib32", "lib64", "boot", "var/spool", "snap", "nix"],
  ...["opt/bin", "opt/cni/bin", "opt/homebrew", "opt/local", "applications"],
  ...["library/launchagents", "library/launchdaemons"],
]);

interface Tables {
  readonly inHome: readonly Entry[];
  readonly fromTop: readonly Entry[];
}

function tables(inHome: readonly Entry[], onDisk: readonly Entry[]): Tables {
  const under = (folder: string, some: readonly Entry[]) =>
    some.map(([path, what]): Entry => [[...folder.split("/"), ...path], what]);
  const fromTop = [...onDisk, ...HOMES.flatMap((home) => under(home, inHome))];
  // macOS shows the same folders a second time, on its data volume.
  return { inHome, fromTop: [...fromTop, ...under("system/volumes/data", fromTop)] };
}

const TO_READ = tables(IN_HOME, ON_DISK);
/** Built on first use, since most runs see no writable mount. */
let toWrite: Tables | undefined;

/** These are known by their names, wherever they lie. */
const ANYWHERE: readonly (readonly [RegExp, string])[] = [
  [/^\.(?:ssh|gnupg|aws|kube)$/, CREDENTIALS],
  [
    /^(?:docker|cri-dockerd?|podman|containerd|crio|buildkit|balena|isulad)[\w.-]{0,32}\.sock(?:\.ttrpc)?$/,
    ENGINE,
  ],
  [
    /^(?:(?:libvirt|virt[a-z]{1,16}d)-(?:admin-)?sock(?:-ro)?|(?:firecracker|cloud-hypervisor)\.sock(?:et)?)$/,
    HYPERVISOR,
  ],
];

/** Logins inside a cache that is commonly shared, and most often has none. Only the file itself counts. */
const LOGIN_IN_CACHE =
  /(?:^|\/)(?:\.m2\/settings(?:-security)?\.xml|\.gradle\/gradle\.properties|\.?composer\/auth\.json|pypoetry\/auth\.toml|huggingface\/(?:token|stored_tokens))$/;

/** The host's public data, which is commonly shared read-only. It is often a link. */
const PUBLIC_DATA =
  /^(?:\/private)?\/etc\/(?:localtime|timezone|os-release|(?:ssl\/certs|ca-certificates|pki\/(?:tls\/certs|ca-trust))(?:\/.*)?)$/;
const NOTHING_TO_STEAL = /^\/dev\/u?random$|\/\.ssh\/(?:known_hosts|[^/]+\.pub)$/;

const oneOf = (paths: readonly string[]) =>
  paths.map((path) => path.replaceAll(".", "\\.").replace("*", "[^/]+")).join("|");

/** What an agent is told, as opposed to its logins, its settings and its transcripts. */
const PROMPTS = new RegExp(
  `^(?:~|/(?:${oneOf(HOMES)}))/(?:${oneOf(AGENT_FOLDERS)})/` +
    String.raw`(?:[^/]+\.md|(?:commands?|agents?|skills?|prompts|rules|output-styles|microagents|droids|steering)(?:/.+)?)$`,
);

function isPrompt(path: HostPath): boolean {
  const segments = folded(path);
  return PROMPTS.test(formatHostPath({ ...path, segments })) && !knownByName(segments);
}

interface HostMount {
  readonly path: HostPath;
  readonly mode: "ro" | "rw";
}

export function isPublicData({ path, mode }: HostMount): boolean {
  return mode === "ro" && PUBLIC_DATA.test(formatHostPath(path));
}

/** What a mount hands over of the host. Templates, audited files and real paths are all judged here. */
export function exposedByMount(mount: HostMount): string | undefined {
  const { path, mode } = mount;
  const text = formatHostPath(path);
  if (text === "/dev/null" || isPublicData(mount)) return undefined;
  if (mode === "ro")
    return NOTHING_TO_STEAL.test(text) || isPrompt(path) ? undefined : exposedBy(path);
  // macOS spells its own with a capital, and this one is where media servers keep books and films.
  if (text === "/library") return undefined;
  toWrite ??= tables(RUN_IN_HOME, RUN_ON_DISK);
  return exposedBy(path) ?? lookUp(path, toWrite);
}

/** What reading this path would expose, if it is, holds or lies in a route to the host. */
export function exposedBy(path: HostPath): string | undefined {
  if (path.segments.length === 0 && (path.base === "/" || path.up > 0))
    return "everything below it, credentials included";
  const segments = folded(path);
  const isInProject = path.base === "." && path.up === 0;
  if (!isInProject && LOGIN_IN_CACHE.test(segments.join("/"))) return CREDENTIALS;
  return knownByName(segments) ?? lookUp(path, TO_READ);
}

function knownByName(segments: readonly string[]): string | undefined {
  return ANYWHERE.find(([name]) => segments.some((segment) => name.test(segment)))?.[1];
}

const folded = ({ segments }: HostPath) =>
  segments.map((segment) => segment.normalize("NFKC").toLowerCase());

/** Names that a project beside the root is as likely to have as a folder of the system or a home. */
const PROJECT_NAME =
  /^(?:library|system|users|home|root|private|var|run|mnt|dev|go|bin|lib|boot|opt|snap|nix|applications)$/;

function lookUp(path: HostPath, { inHome, fromTop }: Tables): string | undefined {
  const segments = folded(path);
  const isSibling = path.base === "." && path.up === 1;
  const touches = (table: readonly Entry[], from = 0) => {
    // Such a sibling counts only where its path spells out the rest, as ../var/run/docker does.
    const mayBeProject = isSibling && PROJECT_NAME.test(segments[from] ?? "");
    return table.find(
      ([pattern]) =>
        (!mayBeProject || (pattern.length > 1 && segments.length >= from + pattern.length)) &&
        pattern.every(
          (part, index) => [undefined, part].includes(segments[from + index]) || part === "*",
        ),
    )?.[1];
  };

  if (path.base === "/") return touches(fromTop);
  if (path.up === 0) return path.base === "~" ? touches(inHome) : undefined;
  // A path that climbs out of its base may land at the top or in a home folder. One step above ~
  // are the other homes, and a longer path may name its way into one.
  const inAnotherHome = path.base === "~" || segments.length > 1 ? touches(inHome, 1) : undefined;
  return touches(fromTop) ?? touches(inHome) ?? inAnotherHome;
}

/** Whether a mount of this path certainly holds a container engine's socket. */
export function holdsEngineSocket(path: HostPath): boolean {
  return (path.base === "/" && path.segments.length === 0) || exposedBy(path) === ENGINE;
}
