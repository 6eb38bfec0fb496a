import type { AgentName } from "../generated/types.js";
import type { Agent } from "./agent.js";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";

export const AGENTS: Readonly<Record<AgentName, Agent>> = { "claude-code": claudeCode, codex };
