import { describe, expect, it } from "vitest";
import { parseHostPath } from "./host-path.js";
import { Invalid } from "./invalid.js";
import { exposedByMount } from "./sensitive-paths.js";

function exposed(text: string, mode: "ro" | "rw" = "ro") {
  const path = parseHostPath(text);
  if (path instanceof Invalid) throw new Error(`${text} ${path.reason}`);
  return exposedByMount({ path, mode });
}

describe("a mount of a tool's folder", () => {
  it.each([
    ...["~/.minikube", "/home/me/.openhands", "~/.config/doctl", "~/.local/share/opencode"],
    ...["~/.claude", "~/.claude/settings.json", "~/.claude/projects", "~/.codex/auth.json"],
    ...["~/.claude/commands/../.credentials.json", "~/.claude/skills/.ssh", "~/.m2/settings.xml"],
  ])("exposes credentials at %s", (path) => {
    expect(exposed(path)).toBe("credentials");
  });

  it.each([
    ...["~/.claude/CLAUDE.md", "~/.claude/skills/a", "/Users/me/.claude/agents"],
    ...["~/.codex/prompts", "~/.gemini/GEMINI.md", "~/.config/opencode/command"],
  ])("may read the prompts at %s, and not write them", (path) => {
    expect([exposed(path), exposed(path, "rw")]).toEqual([undefined, "credentials"]);
  });

  it.each(["~/.m2", "~/.cache/huggingface", "./.m2/settings.xml"])("may share %s", (path) => {
    expect(exposed(path, "rw")).toBeUndefined();
  });
});
