// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it reads keys.

/** Ctrl-], as it is sent plainly, in kitty's keyboard modes and in xterm's. */
const KEY = /\x1d|\x1b\[93[\d:]*;(?:5|69|133|197)(?::[12])?u|\x1b\[27;5;93~/g;
/** In kitty's modes: the release of any key, and the press of a Ctrl key itself. */
const NO_KEY = /\x1b\[[\d:]+;\d+:3u|\x1b\[5744[28][\d:;]*u/g;
const [PRESSES, WITHIN_MS] = [3, 2000];

/** Hears what is typed, and says when that is Ctrl-] three times in quick succession. */
export function wayOut(): (typed: string) => boolean {
  let times: number[] = [];
  return (typed) => {
    const now = Date.now();
    const presses = (typed.match(KEY) ?? []).map(() => now);
    const isAlone = typed.replace(KEY, "").replace(NO_KEY, "") === "";
    times = isAlone ? [...times, ...presses].filter((time) => now - time < WITHIN_MS) : [];
    return times.length >= PRESSES;
  };
}
