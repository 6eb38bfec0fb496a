import { SandpactError } from "../finding/error.js";
import { readAtMost } from "../host/stream.js";
import { decode } from "./decode.js";
import { MAX_BUNDLE_BYTES } from "./limits.js";
import { whyUnreadable } from "./read.js";

const PIPE = "pipe manifests into it, as in `helm template . | sandpact audit -`";

/** All of stdin. A command that fails before a pipe writes nothing, which must not pass. */
export async function readStdin(stdin: AsyncIterable<Uint8Array | string>): Promise<Uint8Array> {
  const usage = (message: string) => new SandpactError("usage", message);
  if ("isTTY" in stdin && stdin.isTTY) throw usage(`stdin is a terminal; ${PIPE}`);
  const bytes = await readAtMost(stdin, MAX_BUNDLE_BYTES).catch((error) => {
    throw usage(`stdin cannot be read: ${whyUnreadable(error)}; ${PIPE}`);
  });
  if (!bytes) throw usage("stdin is larger than 32 MiB; audit it in parts");
  const { text, fault } = decode(bytes);
  if (!fault && !/^(?!---\s*$)[ \t]*[^\s#]/m.test(text))
    throw usage("stdin is empty; check that the command before the pipe succeeded");
  return bytes;
}
