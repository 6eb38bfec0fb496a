export const isShellName = (name: string) => /^[A-Za-z_]\w*$/.test(name);

/** A shell can neither export nor pass on a name such as `a.b`, so `env` sets those. No slot has one. */
export function withOddVariables(
  variables: Readonly<Record<string, string>>,
  argv: readonly string[],
): readonly string[] {
  const odd = Object.entries(variables).filter(([name]) => !isShellName(name));
  return odd.length > 0 ? ["env", ...odd.map((pair) => pair.join("=")), ...argv] : argv;
}
