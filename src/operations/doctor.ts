import type { DoctorReport } from "../generated/types.js";
import { type PlaceOptions, placesOf } from "../sandbox/places.js";

export async function doctor(options: PlaceOptions): Promise<DoctorReport> {
  const runtimes = (await placesOf(options)).map(({ runtime, places }) => {
    const lacks = [...new Set(places.flatMap((place) => place.lacks))];
    const caveats = [...new Set(places.flatMap((place) => place.caveats))];
    return { runtime, works: lacks.length === 0, lacks, caveats };
  });
  return { formatVersion: 1, runtimes };
}
