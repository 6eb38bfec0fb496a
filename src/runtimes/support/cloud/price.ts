import { dollars, type Price } from "../../runtime.js";

/** US dollars. */
export interface Rates {
  readonly perCpuHour: number;
  readonly perGibHour: number;
  readonly source: string;
}

/** `extraHourly` is for whatever else the provider bills by the hour. */
export function priceOf(
  { cpu, memoryMb }: { cpu: number; memoryMb: number },
  { perCpuHour, perGibHour, source }: Rates,
  extraHourly = 0,
): Price {
  return {
    hourly: dollars(cpu * perCpuHour + (memoryMb / 1024) * perGibHour + extraHourly),
    source,
  };
}
