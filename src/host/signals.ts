/** The signals by which people and programs ask a process to end. */
export const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

let holders = 0;
let pending: NodeJS.Signals | undefined;

function postpone(signal: NodeJS.Signals): void {
  // With another listener, the signal would not have ended the process.
  if (process.listenerCount(signal) === 1) pending ??= signal;
}

/** Puts off a signal that would end the process, until the function that it gives is called. */
export function holdSignals(): () => void {
  if (holders++ === 0)
    for (const signal of ENDING_SIGNALS) process.prependListener(signal, postpone);
  const release = () => {
    if (--holders > 0) return;
    for (const signal of ENDING_SIGNALS) process.off(signal, postpone);
    if (pending) process.kill(process.pid, pending);
    pending = undefined;
  };
  // Node hands a signal over only in its next poll, which lies between these two.
  return () => void setImmediate(() => setImmediate(release));
}
