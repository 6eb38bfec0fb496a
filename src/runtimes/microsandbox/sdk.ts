import { accessSync, constants, existsSync } from "node:fs";
import type * as MicrosandboxModule from "microsandbox";
import { codeOf, SandpactError } from "../../finding/error.js";
import { failure, type Provider } from "../support/cloud/failure.js";
import { loadPeer } from "../support/cloud/peer.js";
import { SDK_VERSION } from "./facts.js";

export type Sdk = typeof MicrosandboxModule;

const PROVIDER: Provider = {
  name: "microsandbox",
  keyVariable: "",
  key: "",
  statusOf: () => undefined,
};

/** The SDK, or else what is wrong with it. */
export async function findSdk(): Promise<Sdk | string> {
  const sdk = await loadPeer<Sdk>({
    name: "microsandbox",
    version: SDK_VERSION,
    load: () => import("microsandbox"),
    needs: "setDefaultBackend",
  });
  if (typeof sdk === "string") {
    const abi = { linux: "-gnu", win32: "-msvc" }[String(process.platform)] ?? "";
    const native = `@superradcompany/microsandbox-${process.platform}-${process.arch}${abi}@${SDK_VERSION}`;
    return `${sdk}; before Node 22, also install ${native}, which npm leaves out`;
  }
  // A variable or a profile could otherwise send the sandbox to the maker's cloud.
  sdk.setDefaultBackend("local");
  return sdk;
}

/** Words any failure of `use`, and keeps `secrets` out of it. */
export async function withSdk<T>(
  action: string,
  use: (sdk: Sdk) => Promise<T>,
  secrets: readonly string[] = [],
): Promise<T> {
  const sdk = await findSdk();
  if (typeof sdk === "string") throw new SandpactError("provider", sdk);
  try {
    return await use(sdk);
  } catch (error) {
    throw failure(PROVIDER, action, error, secrets);
  }
}

export function kvmLacks(device = "/dev/kvm"): string[] {
  try {
    accessSync(device, constants.R_OK | constants.W_OK);
    return [];
  } catch (error) {
    return codeOf(error) === "ENOENT"
      ? [`KVM is missing: there is no ${device}; turn on virtualisation, nested if this is a VM`]
      : [`KVM is closed to this user: join the group that owns ${device}`];
  }
}

/** The SDK reads this from the process, and would notice only after it has pulled the image. */
export function programLacks(): string[] {
  const path = process.env.MSB_PATH;
  return path && !existsSync(path)
    ? ["MSB_PATH names no file; unset it to use the SDK's own msb"]
    : [];
}
