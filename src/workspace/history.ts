import type { Workspace } from "./send.js";
import type { Exec } from "./transport.js";

export async function sendHistory(_exec: Exec, _workspace: Workspace, _folder: string) {
  throw new Error("this version cannot send history");
}
