import type { NativeFormat } from "../sandbox.js";
import { claudeCodeFormat } from "./claude-code/index.js";
import { codexFormat } from "./codex/index.js";
import { cursorFormat } from "./cursor/index.js";
import { geminiFormat } from "./gemini/index.js";
import { sandboxRuntimeFormat } from "./sandbox-runtime/index.js";

export const AGENT_FORMATS: readonly NativeFormat[] = [
  claudeCodeFormat,
  codexFormat,
  cursorFormat,
  geminiFormat,
  sandboxRuntimeFormat,
];
