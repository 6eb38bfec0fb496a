import { ArchiveCommand } from "./archive.js";
import { AuditCommand } from "./audit.js";
import { BootCommand } from "./boot.js";
import { BuildCommand } from "./build.js";
import { CACHE_COMMANDS } from "./cache.js";
import { DiffCommand } from "./diff.js";
import { DoctorCommand } from "./doctor.js";
import { ExplainCommand } from "./explain.js";
import { GateCommand } from "./gate.js";
import { GoldenCommand } from "./golden.js";
import { HookCommand } from "./hook.js";
import { ImportCommand } from "./import.js";
import { InitCommand } from "./init.js";
import { ListCommand } from "./list.js";
import { LspCommand } from "./lsp.js";
import { McpCommand } from "./mcp.js";
import { NewCommand } from "./new.js";
import { PickCommand } from "./pick.js";
import { PlanCommand } from "./plan.js";
import { ReapCommand } from "./reap.js";
import { RecallCommand } from "./recall.js";
import { REVIEW_COMMANDS } from "./review.js";
import { RunCommand } from "./run.js";
import { ShowCommand } from "./show.js";
import { StatusCommand } from "./status.js";
import { UpdateCommand } from "./update.js";
import { ValidateCommand } from "./validate.js";

export const COMMANDS = [
  AuditCommand,
  InitCommand,
  NewCommand,
  ArchiveCommand,
  ValidateCommand,
  GoldenCommand,
  ExplainCommand,
  ListCommand,
  ShowCommand,
  RecallCommand,
  DiffCommand,
  GateCommand,
  UpdateCommand,
  ImportCommand,
  PlanCommand,
  PickCommand,
  BuildCommand,
  BootCommand,
  StatusCommand,
  RunCommand,
  ReapCommand,
  DoctorCommand,
  ...REVIEW_COMMANDS,
  ...CACHE_COMMANDS,
  McpCommand,
  LspCommand,
  HookCommand,
];
