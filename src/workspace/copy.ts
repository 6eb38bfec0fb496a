import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, posix, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf, SandpactError } from "../finding/error.js";
import { quote } from "../finding/words.js";
import { type ArchiveEntry, readArchive } from "./archive.js";
import { noteOn, repositoryOf, staysInside, textOf } from "./names.js";
import { downloadFile, type Exec, endsInByte, inGuest, MOST_GIB } from "./transport.js";
import { upload } from "./upload.js";

/** Copies a file, or what a folder holds, so that it is at `guestPath`. */
export async function copyIn(exec: Exec, hostPath: string, guestPath: string): Promise<void> {
  const stats = fs.statSync(hostPath, { throwIfNoEntry: false });
  if (!stats) throw new SandpactError("usage", `${quote(hostPath)} does not exist`);
  if (stats.isDirectory()) {
    await upload(exec, { from: fs.realpathSync(hostPath), paths: ["."], to: guestPath });
    return;
  }
  const script = {
    purpose: `copy ${quote(hostPath)} into the sandbox`,
    text: 'mkdir -p -- "$(dirname -- "$1")" && cat >"$1" && chmod -- "$2" "$1"',
    args: [guestPath, (stats.mode & 0o777).toString(8)],
  };
  const stdin = fs.createReadStream(hostPath);
  await inGuest(exec, script, { stdin }).finally(() => stdin.destroy());
}

/** Copies a file, or what a folder holds, to `hostPath`. It returns notes on what it left out. */
export async function copyOut(
  exec: Exec,
  guestPath: string,
  hostPath: string,
  mostMib = MOST_GIB * 2 ** 10,
): Promise<string[]> {
  const purpose = `copy ${quote(guestPath)} out of the sandbox`;
  const args = [guestPath];
  const kind = `if [ -d "$1" ]; then echo folder; elif [ -x "$1" ]; then echo program; fi; printf '\\377'`;
  const { stdout } = await inGuest(exec, { purpose, text: kind, args });
  const [found] = stdout.toString().split("\n");
  const text = found === "folder" ? 'cd -- "$1" && tar -cf - .' : 'cat <"$1"';
  const scratch = join(tmpdir(), `sandpact-copy-${randomUUID()}`);
  const received = await open(scratch, "wx+", 0o600);
  try {
    // A file with no name cannot be left behind.
    fs.rmSync(scratch);
    const guest = { exec, carriesBytes: endsInByte(stdout) };
    await downloadFile(guest, { purpose, text, args }, received.fd, mostMib);
    if (found === "folder") return await unpack(received, resolve(hostPath), mostMib);
    const content = received.createReadStream({ start: 0 });
    await replaceFile(resolve(hostPath), content, found === "program");
    return [];
  } catch (error) {
    if (error instanceof SandpactError) throw error;
    throw new SandpactError("usage", `could not ${purpose}: ${messageOf(error)}`);
  } finally {
    await received.close();
  }
}

/** A link could lead a later reader out of the folder, and a `.git` could make git run a program. */
async function unpack(archive: FileHandle, folder: string, mostMib: number): Promise<string[]> {
  fs.mkdirSync(folder, { recursive: true });
  const written = new Set<string>();
  const contentOf = ({ type, target, content }: ArchiveEntry) =>
    type === "link" ? bytesIn(join(folder, textOf(target))) : content;
  const isFile = ({ type, target }: ArchiveEntry) =>
    type === "file" || (type === "link" && written.has(textOf(target)));
  const leftOut: string[] = [];
  // Each hard link becomes a copy, so the files may be far larger than their archive.
  let room = mostMib * 2 ** 20;
  const charge = (path: string) => {
    room -= fs.statSync(path).size;
    if (room < 0) throw new Error(`it is over ${mostMib} MiB`);
  };
  for await (const entry of readArchive(archive)) {
    const { path, type, mode } = entry;
    const repository = repositoryOf(path);
    const destination = join(folder, textOf(path));
    if (repository !== undefined) leftOut.push(posix.join(repository, ".git"));
    else if (!staysInside(path) || passesLink(folder, path.split("/"))) leftOut.push(path);
    else if (type === "directory") fs.mkdirSync(destination, { recursive: true });
    else if (isFile(entry) && !written.has(textOf(path))) {
      await replaceFile(destination, contentOf(entry), (mode & 0o100) !== 0);
      written.add(textOf(path));
      charge(destination);
    } else leftOut.push(path);
  }
  return noteOn("links, special files, .git and paths outside the folder are left out", leftOut);
}

function passesLink(folder: string, names: readonly string[]): boolean {
  return names.some((_, at) => {
    const path = join(folder, ...names.slice(0, at + 1).map(textOf));
    return fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  });
}

/** Opened only once it is read: a stream that nobody reads would throw its error at the process. */
async function* bytesIn(path: string): AsyncGenerator<Buffer> {
  yield* fs.createReadStream(path);
}

/** What was there stays until all of the content has come. */
async function replaceFile(path: string, content: AsyncIterable<Buffer>, isProgram: boolean) {
  fs.mkdirSync(dirname(path), { recursive: true });
  const part = join(dirname(path), `.sandpact-${randomUUID()}`);
  const mode = isProgram ? 0o777 : 0o666;
  try {
    await pipeline(content, fs.createWriteStream(part, { flags: "wx", mode }));
    fs.renameSync(part, path);
  } finally {
    fs.rmSync(part, { force: true });
  }
}
