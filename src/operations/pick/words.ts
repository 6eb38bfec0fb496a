const words = (text: string) =>
  ` ${text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()} `;

/** The phrases that stand in the task as whole words. */
export const matchesIn = (task: string, phrases: readonly string[]) =>
  [...new Map(phrases.map((phrase) => [words(phrase), phrase]))]
    .filter(([spelling]) => spelling.trim() !== "" && words(task).includes(spelling))
    .map(([, phrase]) => phrase);
