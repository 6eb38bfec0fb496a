import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gitFailure, runGit, tryGit, userGit } from "./git.js";
import { bytesOf } from "./names.js";
import type { Workspace } from "./send.js";
import { borrowingFrom, storeIn } from "./store.js";
import { type Exec, inGuest } from "./transport.js";
import { upload } from "./upload.js";

/** Adds the commits before the base to the guest's git, with their tags. No other branch goes in. */
export async function sendHistory(exec: Exec, workspace: Workspace, folder: string): Promise<void> {
  const { checkout, base, guestTop } = workspace;
  if (!checkout || !base) return;
  const store = borrowingFrom(checkout, storeIn(folder));
  const shallow = join(checkout.gitDir, "shallow");
  const whole = { ...store, env: { ...store.env, GIT_SHALLOW_FILE: shallow } };
  const format = "--format=%(objectname) %(refname)";
  const listing = ["--no-replace-objects", "for-each-ref", `--merged=${base}`, format, "refs/tags"];
  const tags = await runGit(userGit(checkout.top), listing);

  const from = join(store.cwd, "history");
  mkdirSync(join(from, "objects/pack"), { recursive: true });
  const args = ["pack-objects", "-q", "--revs", "history/objects/pack/pack"];
  const input = [base, ...(tags.match(/^\w+/gm) ?? [])].map((id) => `${id}\n`).join("");
  const { ok, stderr } = await tryGit(whole, args, { input });
  if (!ok)
    throw gitFailure(args, `${stderr}\n--history needs every object, which a partial clone lacks`);
  if (tags) writeFileSync(join(from, "packed-refs"), bytesOf(`${tags}\n`));
  if (existsSync(shallow)) {
    const cuts = new Set(readFileSync(shallow, "latin1").split("\n"));
    const roots = (await runGit(whole, ["rev-list", "--max-parents=0", base])).split("\n");
    const lines = roots.filter((id) => cuts.has(id)).map((id) => `${id}\n`);
    if (lines.length > 0) writeFileSync(join(from, "shallow"), lines.join(""));
  }

  const to = `${guestTop}/.git`;
  await inGuest(exec, { purpose: "send the history", text: 'rm -f "$1/shallow"', args: [to] });
  await upload(exec, { from, paths: ["."], to });
}
