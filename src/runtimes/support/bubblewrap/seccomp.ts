// Refuses what a container engine's default profile refuses and no ordinary program needs: the
// parts of the kernel that no namespace covers, or that have a record of faults. Namespaces, mounts
// and ptrace stay, since an agent's own sandbox and a debugger need them.

/** What `uname -m` says on a kernel that runs no ABI but those of the filter. grep -E reads it too. */
export const FILTERED_MACHINES = /^(x86_64|aarch64|armv[0-9]+l)$/;

/** AUDIT_ARCH_X86_64, _I386, _AARCH64 and _ARM. */
const ABIS = [0xc000003e, 0x40000003, 0xc00000b7, 0x40000028];

interface Rule {
  /** The call's number in each of `ABIS`, or -1 where there is none. */
  readonly numbers: readonly [number, number, number, number];
  /** Capabilities that lift the rule, as they do in an engine. */
  readonly unless?: readonly string[];
  /** Limits the rule to these values of one argument. */
  readonly when?: { readonly argument: number; readonly isOneOf: readonly number[] };
}

const [AF_ALG, AF_VSOCK, SYS_SOCKET, TIOCSTI, TIOCLINUX] = [38, 40, 1, 0x5412, 0x541c];

export const REFUSED: Readonly<Record<string, Rule>> = {
  add_key: { numbers: [248, 286, 217, 309] },
  request_key: { numbers: [249, 287, 218, 310] },
  keyctl: { numbers: [250, 288, 219, 311] },
  io_uring_setup: { numbers: [425, 425, 425, 425] },
  io_uring_enter: { numbers: [426, 426, 426, 426] },
  io_uring_register: { numbers: [427, 427, 427, 427] },
  userfaultfd: { numbers: [323, 374, 282, 388] },
  kexec_load: { numbers: [246, 283, 104, 347] },
  kexec_file_load: { numbers: [320, -1, 294, 401] },
  swapon: { numbers: [167, 87, 224, 87] },
  swapoff: { numbers: [168, 115, 225, 115] },
  uselib: { numbers: [134, 86, -1, 86] },
  move_pages: { numbers: [279, 317, 239, 344], unless: ["SYS_NICE"] },
  migrate_pages: { numbers: [256, 294, 238, 400], unless: ["SYS_NICE"] },
  bpf: { numbers: [321, 357, 280, 386], unless: ["BPF", "SYS_ADMIN"] },
  perf_event_open: { numbers: [298, 336, 241, 364], unless: ["PERFMON", "SYS_ADMIN"] },
  syslog: { numbers: [103, 103, 116, 103], unless: ["SYSLOG", "SYS_ADMIN"] },
  fanotify_init: { numbers: [300, 338, 262, 367], unless: ["SYS_ADMIN"] },
  quotactl: { numbers: [179, 131, 60, 131], unless: ["SYS_ADMIN"] },
  quotactl_fd: { numbers: [443, 443, 443, 443], unless: ["SYS_ADMIN"] },
  open_by_handle_at: { numbers: [304, 342, 265, 371], unless: ["DAC_READ_SEARCH"] },
  init_module: { numbers: [175, 128, 105, 128], unless: ["SYS_MODULE"] },
  finit_module: { numbers: [313, 350, 273, 379], unless: ["SYS_MODULE"] },
  delete_module: { numbers: [176, 129, 106, 129], unless: ["SYS_MODULE"] },
  acct: { numbers: [163, 51, 89, 51], unless: ["SYS_PACCT"] },
  reboot: { numbers: [169, 88, 142, 88], unless: ["SYS_BOOT"] },
  iopl: { numbers: [172, 110, -1, -1], unless: ["SYS_RAWIO"] },
  ioperm: { numbers: [173, 101, -1, -1], unless: ["SYS_RAWIO"] },
  settimeofday: { numbers: [164, 79, 170, 79], unless: ["SYS_TIME"] },
  clock_settime: { numbers: [227, 264, 112, 262], unless: ["SYS_TIME"] },
  clock_settime64: { numbers: [-1, 404, -1, 404], unless: ["SYS_TIME"] },
  ioctl: { numbers: [16, 54, 29, 54], when: { argument: 1, isOneOf: [TIOCSTI, TIOCLINUX] } },
  // A vsock leads to the hypervisor from any network namespace.
  socket: { numbers: [41, 359, 198, 281], when: { argument: 0, isOneOf: [AF_ALG, AF_VSOCK] } },
  // It keeps the family in memory, which a filter cannot read.
  socketcall: { numbers: [-1, 102, -1, -1], when: { argument: 0, isOneOf: [SYS_SOCKET] } },
};

/** One instruction of classic BPF. A jump says how many to skip if its test holds, and if not. */
type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, operand: number];

const [EQUALS, IS_AT_LEAST] = [0x15, 0x35];
const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const answer = (action: number): Instruction => [0x06, 0, 0, action];
const provided = (test: number, value: number, then: readonly Instruction[]): Instruction[] => [
  [test, 0, then.length, value],
  ...then,
];

const [ALLOW, EPERM, ENOSYS] = [answer(0x7fff0000), answer(0x50001), answer(0x50026)];
/** Offsets in struct seccomp_data. The kernel reads only the low half of the arguments judged here. */
const [NUMBER, ABI, ARGUMENTS] = [0, 4, 16];
/** x32 passes for x86-64, with this bit in its numbers. */
const X32 = 0x40000000;

/** The program for bwrap's `--seccomp`, the same for every machine of `FILTERED_MACHINES`. */
export function seccompFilter(capabilities: readonly string[]): Buffer {
  const rules = Object.values(REFUSED).filter(
    ({ unless = [] }) => !unless.some((name) => capabilities.includes(name)),
  );
  const rulesOf = (abi: number) =>
    rules.flatMap(({ numbers, when }) => {
      const number = numbers[abi] ?? -1;
      return number < 0 ? [] : provided(EQUALS, number, refusal(when));
    });
  const program = [
    load(ABI),
    ...ABIS.flatMap((abi, index) =>
      provided(EQUALS, abi, [
        load(NUMBER),
        ...provided(IS_AT_LEAST, X32, [ENOSYS]),
        ...rulesOf(index),
        ALLOW,
      ]),
    ),
    ENOSYS,
  ];
  return Buffer.concat(program.map(encode));
}

function refusal(when: Rule["when"]): Instruction[] {
  if (!when) return [EPERM];
  const tests = when.isOneOf.flatMap((value) => provided(EQUALS, value, [EPERM]));
  return [load(ARGUMENTS + 8 * when.argument), ...tests, ALLOW];
}

function encode([code, ifTrue, ifFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code);
  bytes.writeUInt8(ifTrue, 2);
  bytes.writeUInt8(ifFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}
