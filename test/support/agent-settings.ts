import { stringify } from "yaml";
import type { Files } from "./files.js";

export const CLAUDE = ".claude/settings.json";
export const CODEX = ".codex/config.toml";

/** Claude Code's settings that raise no finding, with some keys in and beside `sandbox` changed. */
export function claude(changes: object = {}, beside: object = {}, path = CLAUDE): Files {
  const careful = { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false };
  return { [path]: JSON.stringify({ sandbox: { ...careful, ...changes }, ...beside }, null, 2) };
}

export const hosts = (...allowedDomains: string[]) => ({ network: { allowedDomains } });

export const hook = (command: string) => ({
  hooks: { Stop: [{ hooks: [{ type: "command", command }] }] },
});

/** A policy that binds agents to what they have by default, and to some more. */
export function agentPolicy(...more: string[]): Files {
  const grants = ["mount:ro:/", "mount:rw:.", "mount:rw:/tmp", "secret:*", ...more];
  return { "sandpact.yaml": stringify({ policy: { agentSettings: true, grants } }) };
}

export const SRT = ".srt-settings.json";

/** The least that sandbox-runtime accepts, with some keys changed. */
export function srt({ network, filesystem, ...rest }: Record<string, unknown> = {}): string {
  const config = {
    network: Object.assign({ allowedDomains: [], deniedDomains: [] }, network),
    filesystem: Object.assign({ denyRead: [], allowWrite: [], denyWrite: [] }, filesystem),
  };
  return JSON.stringify({ ...config, ...rest }, null, 2);
}
