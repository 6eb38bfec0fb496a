import canonicalize from "canonicalize";

/** RFC 8785: the one spelling of a value, for a digest or a signature. */
export function canonicalJson(value: object): string {
  return canonicalize(value) as string;
}
