import type { Agent } from "./agent.js";

export const claudeCode: Agent = {
  preset: {
    title: "Claude Code",
    tool: "claude",
    npmPackage: "@anthropic-ai/claude-code",
    otherTools: ["bash"],
    modelUrl: "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    key: { name: "ANTHROPIC_API_KEY", header: "x-api-key" },
    subscription: { key: { name: "CLAUDE_CODE_OAUTH_TOKEN" }, command: "claude setup-token" },
    compute: { cpu: 2, memoryMb: 4096, timeoutSeconds: 3600 },
    env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    words: ["claude code", "claude-code", "claude"],
  },
};
