import { codeOf, messageOf } from "../../../finding/error.js";

export interface Peer<Module> {
  readonly name: string;
  readonly version: string;
  readonly load: () => Promise<Module>;
  /** An export that older versions lack. */
  readonly needs: keyof Module;
}

/** An optional peer dependency, or else what is wrong with it and how to install it. */
export async function loadPeer<Module extends object>({
  name,
  version,
  load,
  needs,
}: Peer<Module>): Promise<Module | string> {
  const lack = (state: string) =>
    `the ${name} package ${state}: run \`npm install ${name}@${version}\` where sandpact is installed`;
  try {
    const loaded = await load();
    return needs in loaded ? loaded : lack("is too old");
  } catch (error) {
    const isMissing =
      codeOf(error) === "ERR_MODULE_NOT_FOUND" && messageOf(error).includes(`package '${name}'`);
    return lack(isMissing ? "is not installed" : `cannot be loaded (${messageOf(error)})`);
  }
}
