import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { fetchTouched, isSame } from "../capture.js";
import { takeStamps } from "../guest-tree.js";
import { receive } from "../receive.js";
import type { Workspace } from "../send.js";
import { storeIn } from "../store.js";
import { Surveyor } from "../survey.js";
import type { Exec } from "../transport.js";

/** The workspace as a set-up has left it, which the command's changes are told from. */
export async function afterSetup(exec: Exec, sent: Workspace, folder: string): Promise<Workspace> {
  const { baseFiles, copiedFiles } = sent;
  const tree = { ...sent, exec };
  const [store, archive] = [storeIn(folder), resolve(folder, "tree.tar")];
  try {
    const survey = await new Surveyor(tree, sent, store, archive).survey();
    const missed = sent.stamps ? await fetchTouched(tree, survey, archive) : [];
    const received = existsSync(archive) ? await receive(store, archive) : undefined;
    const written = survey.touched.flatMap(({ path }) => {
      const entry = received?.get(path);
      const isOwn = entry && !isSame(entry, copiedFiles.get(path) ?? baseFiles.get(path));
      return isOwn ? { path, ...entry } : [];
    });
    const present = new Set([...survey.unchanged, ...survey.touched.map(({ path }) => path)]);
    const known = survey.gaps.length > 0 ? [] : [...baseFiles.keys()];
    const doubts = [...survey.gaps, ...survey.errors, ...missed].map(
      (doubt) => `the patch may hold some of what set-up wrote: ${doubt}`,
    );
    return {
      ...sent,
      notes: [...sent.notes, ...doubts],
      stamps: sent.stamps && (await takeStamps(tree).catch(() => sent.stamps)),
      setup: {
        cachePaths: sent.setup?.cachePaths ?? [],
        written,
        removed: known.filter((path) => !present.has(path)),
      },
    };
  } finally {
    rmSync(archive, { force: true });
  }
}
