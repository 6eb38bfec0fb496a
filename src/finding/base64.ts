/** The characters of base64 that depend on these bytes alone, when `shift` others come first. */
export function base64Within(bytes: Buffer, shift: number): string {
  const whole = Buffer.concat([Buffer.alloc(shift), bytes]);
  return whole
    .toString("base64")
    .slice(Math.ceil((shift * 4) / 3), Math.floor((whole.length * 4) / 3));
}
