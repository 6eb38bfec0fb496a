import type { NativeFormat } from "../sandbox.js";

export const AGENT_FORMATS: readonly NativeFormat[] = [];
