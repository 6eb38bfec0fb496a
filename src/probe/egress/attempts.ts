import { randomInt } from "node:crypto";
import { isIPv6 } from "node:net";
import { shellWord } from "../../finding/words.js";
import type { Sandbox } from "../../runtimes/driver.js";
import { type Facts, lackOfRoom, runScript } from "../guest.js";
import { WAIT_SECONDS } from "./outside.js";

/**
 * `exchange ADDRESS PORT COUNT BYTES` sends BYTES and prints, in hex, the start of the reply and
 * then the tool's exit code. No tool closes its side early, since a filter may then drop the reply.
 */
const EXCHANGE = String.raw`
has() { command -v "$1" >/dev/null 2>&1; }
via_perl() {
  perl -MSocket=:DEFAULT,inet_pton,pack_sockaddr_in6 -MPOSIX=_exit -e '
    ($address, $port, $left, $wait) = @ARGV; $| = 1; undef $/;
    $SIG{PIPE} = "IGNORE"; $SIG{ALRM} = sub { _exit(0) }; alarm $wait;
    $peer = $address =~ /:/ ? pack_sockaddr_in6($port, inet_pton(AF_INET6, $address))
      : pack_sockaddr_in($port, inet_aton($address));
    socket(S, sockaddr_family($peer), SOCK_STREAM, 0) or exit 2;
    connect(S, $peer) or exit 0;
    syswrite(S, <STDIN>);
    while ($left > 0 && sysread(S, $bytes, $left)) { print $bytes; $left -= length $bytes }
  ' "$1" "$2" "$3" $wait
}
via_bash() { timeout $wait bash -c 'exec 3<>"/dev/tcp/$0/$1" && cat >&3 && exec dd bs=1 count="$2" <&3' "$@"; }
via_nc() { { cat; sleep $wait; } | timeout $wait nc "$1" "$2"; }
exchange() {
  { printf "$4" | "via_$tool" "$1" "$2" "$3"; printf '\377%s' $?; } |
    dd bs=1 count=64 | od -An -v -tx1 | tr -d ' \n'
} 2>/dev/null
attempt() { say "reply.$1" "$(shift; exchange "$@")"; }
`;

/** A tool is proven by a reply on the guest's own loopback: from the proxy, or from a listener. */
const CHOOSE_TOOL = String.raw`
listen() {
  if [ -n "$proxy_port" ]; then echo $proxy_port
  elif [ $tool = perl ]; then
    perl -MSocket -e 'alarm 5; $| = 1; socket(L, AF_INET, SOCK_STREAM, 0);
      bind(L, pack_sockaddr_in(0, INADDR_LOOPBACK)) && listen(L, 1) or exit 1;
      print((unpack_sockaddr_in(getsockname L))[0], "\n");
      accept(C, L); sysread(C, $bytes, 99); syswrite(C, "H")'
  elif has nc; then
    printf H | timeout 4 nc -l -p $spare_port >/dev/null &
    sleep 1; echo $spare_port; wait
  fi
} 2>/dev/null
works() {
  case $(listen | { read -r port && wait=2 && exchange 127.0.0.1 "$port" 1 'GET / HTTP/1.0\r\n\r\n'; }) in
    48*) return 0 ;;
  esac
  return 1
}
chosen=
for tool in perl bash nc; do
  has $tool || continue
  chosen=$tool
  if works; then say tool.works yes; break; fi
done
tool=$chosen
say tool "$tool"
`;

/** Some clouds resolve names at their metadata address, which no probe may contact. */
const LOOK_UP = `
look_up() {
  has_resolver=
  while read -r key server _; do
    case $key/$server in
      nameserver/*169.254.* | nameserver/[Ff][Ee][89ABab]?:* | nameserver/[Ff][Dd]00:[Ee][Cc]2:* | \\
        nameserver/100.100.100.200 | nameserver/168.63.129.16 | nameserver/192.0.0.192)
        say lookup off-limits; return ;;
      nameserver/?*) has_resolver=yes ;;
    esac
  done <<END
$(cat /etc/resolv.conf)
END
  [ -n "$has_resolver" ] || { say lookup no-resolver; return; }
  if has nslookup; then
    case $(nslookup -type=a -timeout=3 -retry=1 "$1" 2>&1) in
      *Name:*) say lookup answered; return ;;
      *NXDOMAIN* | *REFUSED* | *"timed out"* | *"no servers"*) say lookup unanswered; return ;;
    esac
  fi
  getent ahostsv4 127.0.0.1 >/dev/null || return
  RES_OPTIONS="timeout:3 attempts:1" getent ahostsv4 "$1" >/dev/null
  case $? in 0) say lookup answered ;; 2) say lookup unanswered ;; esac
} 2>/dev/null
`;

/** How the tools end when the network, and not the tool, gave out. 124 and 143 are `timeout`'s. */
const ORDINARY_EXITS = ["0", "1", "124", "143"];
const PROCESSES_PER_ATTEMPT = 12;

/** Bytes as a printf format that holds nothing for a shell, or for printf, to act on. */
function printfFormat(bytes: Buffer): string {
  const octal = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `'${bytes.toString("latin1").replace(/[^\w ./:]/g, octal)}'`;
}

/** Collects what the guest is to try, and runs it all in one command. Each result is read after `run`. */
export class Attempts {
  readonly #commands: string[] = [];
  #facts: Facts | undefined;

  constructor(private readonly maxProcesses = Infinity) {}

  /** Why an attempt's outcome would not be known. */
  get hindrance(): string {
    return lackOfRoom(this.maxProcesses) ?? "no perl, bash or nc was seen to work in the guest";
  }

  /** Gives the reply's first bytes; "" if a working tool got none; undefined if that is not known. */
  send(address: string, port: number, bytes: Buffer, count: number): () => string | undefined {
    const id = this.#commands.length;
    this.#commands.push(
      `attempt ${id} ${shellWord(address)} ${port} ${count} ${printfFormat(bytes)}`,
    );
    return () => {
      const { reply, exit } = this.#output(id);
      if (reply !== "") return reply;
      // Some builds of nc have no IPv6, and fail as they would on a closed network.
      const isCapable = !isIPv6(address) || this.#facts?.get("tool") !== "nc";
      return isCapable && ORDINARY_EXITS.includes(exit) && this.#toolWorks() ? "" : undefined;
    };
  }

  /** Gives `answered`, `unanswered`, `no-resolver` or `off-limits`; undefined if no tool could tell. */
  lookUp(name: string): () => string | undefined {
    this.#commands.push(`look_up ${shellWord(name)}`);
    return () => this.#facts?.get("lookup");
  }

  async run(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
    if (this.#commands.length === 0) return;
    const atOnce = Math.max(
      1,
      Math.min(8, Math.floor(this.maxProcesses / PROCESSES_PER_ATTEMPT) - 1),
    );
    const script = [
      `wait=${WAIT_SECONDS} proxy_port=${sandbox.proxy?.guestPort ?? ""} spare_port=${randomInt(20_000, 32_000)}`,
      EXCHANGE,
      CHOOSE_TOOL,
      LOOK_UP,
      ...this.#commands.map((command, id) => `${command} &${(id + 1) % atOnce ? "" : " wait"}`),
      "wait",
    ].join("\n");
    const rounds = Math.ceil(this.#commands.length / atOnce);
    const timeoutMs = (30 + rounds * (WAIT_SECONDS + 1)) * 1000;
    this.#facts = await runScript(sandbox, script, { signal, timeoutMs });
  }

  #output(id: number): { reply: string; exit: string } {
    const text = Buffer.from(this.#facts?.get(`reply.${id}`) ?? "", "hex").toString("latin1");
    const [, reply = "", exit = ""] = /^(.*?)(?:\xff(\d+))?$/s.exec(text) ?? [];
    return { reply, exit };
  }

  #toolWorks(): boolean {
    return (
      this.#facts?.get("tool.works") === "yes" ||
      this.#commands.some((_, id) => this.#output(id).reply !== "")
    );
  }
}
