import type { Agent } from "./agent.js";

export const codex: Agent = {
  preset: {
    title: "Codex",
    tool: "codex",
    npmPackage: "@openai/codex",
    otherTools: ["bash"],
    modelUrl: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    key: { name: "OPENAI_API_KEY" },
    compute: { cpu: 2, memoryMb: 4096, timeoutSeconds: 3600 },
    // It has no variable for that, so its arguments do it.
    env: {},
    words: ["codex"],
  },
};
