/** What a new template's folder is filled with. */
export interface Content {
  /** It may bring other files into the folder, and names them from there. */
  yaml(folder: string): string;
  readonly readme: string;
  readonly notes: readonly string[];
  /** What is left to do once the gate is approved. */
  readonly steps?: readonly string[];
}
