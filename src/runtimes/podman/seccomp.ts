interface Rule {
  readonly names: readonly string[];
  readonly action: string;
  readonly [condition: string]: unknown;
}

interface Profile {
  readonly syscalls?: readonly Rule[];
}

const CLONE_NEWUSER = 0x10000000;
const [EPERM, ENOSYS] = [1, 38];
const CALLS = ["clone", "clone3", "unshare"];
/** There, clone's flags are its second argument. */
const S390 = { arches: ["s390", "s390x"] };

/** The same profile, but that no call may create a user namespace. */
export function withoutUserNamespaces(profile: Profile): Profile {
  const others = (profile.syscalls ?? [])
    .map((rule) => ({ ...rule, names: rule.names.filter((name) => !CALLS.includes(name)) }))
    .filter(({ names }) => names.length > 0);
  const syscalls = [
    ...others,
    ...byFlag("unshare", 0),
    ...byFlag("clone", 0, { excludes: S390 }),
    ...byFlag("clone", 1, { includes: S390 }),
    // A filter cannot read clone3's flags. Told that it is missing, a C library uses clone.
    { names: ["clone3"], action: "SCMP_ACT_ERRNO", errnoRet: ENOSYS },
  ];
  return { ...profile, syscalls };
}

function byFlag(call: string, index: number, where: object = {}): Rule[] {
  const when = (valueTwo: number) => ({
    names: [call],
    args: [{ index, value: CLONE_NEWUSER, valueTwo, op: "SCMP_CMP_MASKED_EQ" }],
    ...where,
  });
  return [
    { ...when(0), action: "SCMP_ACT_ALLOW" },
    { ...when(CLONE_NEWUSER), action: "SCMP_ACT_ERRNO", errnoRet: EPERM },
  ];
}
