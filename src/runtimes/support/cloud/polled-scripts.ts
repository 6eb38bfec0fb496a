// The guest's half of polled-exec.ts, in POSIX sh. Every script may arrive twice without harm.
import { isShellName, withOddVariables } from "../odd-variables.js";
import { quoted } from "./quote.js";

/** The most that one answer holds of each stream. */
export const OUTPUT_PIECE_BYTES = 256 * 1024;

const TOOLS = ["setsid", "mkfifo", "base64", "head", "tail"];
const AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups --no-new-privs";

/**
 * Feeds the numbered input files to the command, which has a process group of its own, and records
 * its exit code. Its own stdin is the script that starts the command. Output passes through pipes,
 * since opening /dev/stderr would empty a file. A daemon may hold them open, so the wait is bounded.
 */
const SUPERVISOR = `job=$1; shift
exec 3<&0
(n=0; while [ -d "$job" ] && [ ! -e "$job/end.$n" ]; do
  if [ -e "$job/in.$n" ]; then cat "$job/in.$n" || exit; : >"$job/in.$n"; n=$((n + 1)); else sleep 0.05; fi
done) >"$job/in" 3<&- &
feeder=$!
for name in out err; do (cat "$job/$name.pipe" >>"$job/$name"; rm "$job/$name.pipe") 3<&- & done
setsid "$@" sh -s <&3 3<&- 4<"$job/in" >"$job/out.pipe" 2>"$job/err.pipe" &
echo $! >"$job/pid"
wait $!
code=$?
kill "$feeder"
n=40
while [ $n != 0 ] && { [ -e "$job/out.pipe" ] || [ -e "$job/err.pipe" ]; }; do sleep 0.05; n=$((n - 1)); done
echo "$code" >"$job/code"`;

export interface Start {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Whether a command that would start as root runs as nobody, with no way back. */
  readonly dropsRoot: boolean;
}

/** The variables pass through a builtin and a pipe, so they are in no command line and no file. */
export function startScript(job: string, { argv, env, dropsRoot }: Start): string {
  const exports = Object.entries(env).flatMap(([name, value]) =>
    isShellName(name) ? `export ${quoted(`${name}=${value}`)}` : [],
  );
  const words = withOddVariables(env, argv).map(quoted);
  const command = `{\n${exports.join("\n")}\nexec ${words.join(" ")} <&4 4<&-\n}\n`;
  return `need() { command -v "$1" >/dev/null || { echo "the image has no $1"; exit 1; }; }
${TOOLS.map((tool) => `need ${tool}`).join("; ")}
set --
${dropsRoot ? `[ "$(id -u)" -gt 0 ] || { need setpriv; set -- ${AS_NOBODY}; export HOME=/tmp; cd /tmp; }` : ""}
if [ ! -d ${job} ]; then
  mkdir -m 700 ${job} && mkfifo -m 666 ${job}/in ${job}/out.pipe ${job}/err.pipe && touch ${job}/out ${job}/err || exit
  (exec >/dev/null 2>&1; printf %s ${quoted(command)} | setsid sh -c ${quoted(SUPERVISOR)} sandpact ${job} "$@" &)
fi`;
}

export function inputScript(job: string, index: number, bytes: Buffer): string {
  const write = `printf %s '${bytes.toString("base64")}' | base64 -d >${job}/next`;
  return `${write} && mv ${job}/next ${job}/in.${index} || exit`;
}

export const endInputScript = (job: string, pieces: number) => `touch ${job}/end.${pieces} || exit`;

export const killScript = (job: string) =>
  `[ -s ${job}/code ] || kill -9 "-$(cat ${job}/pid 2>/dev/null)" 2>/dev/null`;

export const removeScript = (job: string) => `rm -rf ${job}`;

/** Waits up to a second for news. The code is read first, so the output that follows it is complete. */
export function pollScript(job: string, [out, err]: readonly number[], waits: boolean): string {
  const hasMore = (file: string, seen = 0) => `[ $(wc -c <${file}) -gt ${seen} ]`;
  const piece = (file: string, seen = 0) =>
    `tail -c +${seen + 1} ${file} 2>/dev/null | head -c ${OUTPUT_PIECE_BYTES} | base64`;
  return `cd ${job} || exit
n=${waits ? 20 : 0}
until [ $n = 0 ] || [ -s code ] || ${hasMore("out", out)} || ${hasMore("err", err)}; do sleep 0.05; n=$((n - 1)); done
[ $n = 0 ] || [ -s code ] || sleep 0.05
printf '<%s:' "$(cat code 2>/dev/null)"; ${piece("out", out)}; printf :; ${piece("err", err)}; printf '>'`;
}

/** Undefined unless the text holds the whole answer to a poll. */
export function readPoll(text: string): { code?: number; pieces: Buffer[] } | undefined {
  const [, code, ...pieces] = /<(\d{0,3}):([\w+/=\s]*):([\w+/=\s]*)>/.exec(text) ?? [];
  if (code === undefined) return undefined;
  return {
    code: code === "" ? undefined : Number(code),
    pieces: pieces.map((piece) => Buffer.from(piece, "base64")),
  };
}
