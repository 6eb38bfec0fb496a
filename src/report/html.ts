import { printable } from "../finding/printable.js";
import { lines } from "./style.js";

/** Markup that is ours. Anything else that goes into `html` is escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = string | Markup | undefined | readonly Content[];

function sourceOf(content: Content = ""): string {
  if (content instanceof Markup) return content.source;
  if (typeof content !== "string") return content.map((each) => sourceOf(each)).join("");
  return printable(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + sourceOf(values[index])).join(""));
}

/** One page with no script, which loads nothing. */
export function page(title: string, style: string, body: Content): string {
  const whole = html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${new Markup(style)}</style></head>
<body>${body}
</body></html>`;
  return lines(whole.source);
}
