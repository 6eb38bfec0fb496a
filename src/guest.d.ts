/** A script in guest/, as text. The build and vitest both read `?raw` this way. */
declare module "*?raw" {
  const text: string;
  export default text;
}
