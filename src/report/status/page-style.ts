export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --text: #1b1f24; --dim: #59626d; --line: #d9dde2; --faint: #f4f6f8;
  --bad: #b3261e; --warn: #835400; --good: #17692f; --mark: #1a55b0 }
@media (prefers-color-scheme: dark) { :root { --page: #14171b; --text: #e5e8ec; --dim: #a0a8b3; --line: #343a42; --faint: #1d2127;
  --bad: #ff8a80; --warn: #ffca5f; --good: #74d68c; --mark: #8ab8ff } }
* { box-sizing: border-box }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 84rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem; line-height: 1.2; margin: .2rem 0 .8rem } h2 { font-size: 1.15rem; margin: 2rem 0 .6rem } h3 { font-size: 1rem; margin: 0 }
p { margin: .2rem 0 } a { color: inherit; text-decoration-color: var(--line); text-underline-offset: 3px } summary { cursor: pointer; color: var(--dim) }
code { font: 12.5px/1.5 ui-monospace, monospace }
.dim { color: var(--dim) } .bad { --tone: var(--bad) } .warn { --tone: var(--warn); --fill: #e3a008 } .good { --tone: var(--good) }
b.bad, b.warn, b.good { color: var(--tone); font-weight: 600 }
.bar { display: flex; gap: 2px; height: .55rem; margin-bottom: .4rem } .bar i { background: var(--fill, var(--tone)); border-radius: 2px; min-width: 4px }
.tally b { margin-right: 1rem; white-space: nowrap }
.concern { display: grid; grid-template-columns: 17rem 1fr; gap: .2rem 1.5rem; border-left: 4px solid var(--fill, var(--tone)); background: var(--faint); padding: .55rem .9rem; margin: .4rem 0 }
.concern h3 { color: var(--tone) } .concern header p { font-size: 13px }
.id { display: inline-block; margin-right: .6rem } .concern a { font-weight: 600 }
dl { display: grid; grid-template-columns: 17rem 1fr; gap: .1rem 1.5rem; margin: .8rem 0; padding-left: calc(.9rem + 4px) } dd { margin: 0 } dt b { float: right }
dd details:not([open]) { display: inline-block }
.legend { font-size: 13px; color: var(--dim); margin-bottom: .6rem } .legend > span { display: inline-block; margin: 0 1rem .2rem 0 }
.mark { display: inline-block; width: 1.45rem; border-radius: 4px; text-align: center; font: 600 12px/1.3rem system-ui, sans-serif; color: var(--mark); background: var(--faint) }
.mark.open { background: var(--mark); color: var(--page) } .mark.readable, .mark.rw { background: var(--warn); color: var(--page) }
.scroll { overflow: auto; width: fit-content; max-width: 100%; max-height: 88vh; border: 1px solid var(--line); border-radius: 6px }
table { border-collapse: separate; border-spacing: 0; width: 100%; font-size: 14px; overflow-wrap: normal }
th, td { text-align: left; padding: .25rem .6rem; border-bottom: 1px solid var(--line); background: var(--page) }
tbody tr:hover > *, tr:target > * { background: var(--faint) }
thead { position: sticky; top: 0; z-index: 2 } thead th { background: var(--faint); vertical-align: bottom; white-space: nowrap }
.matrix td { white-space: nowrap } .matrix tbody th, .matrix .corner { position: sticky; left: 0; z-index: 1; border-right: 1px solid var(--line) }
.matrix tbody th a { display: block; width: max-content; max-width: min(16rem, 34vw); overflow-wrap: anywhere }
.matrix .cell, .matrix .name { padding: .15rem .1rem; text-align: center; border-left: 1px solid var(--line); min-width: 1.75rem }
.matrix .first { border-left: 2px solid var(--dim) } .matrix .group { padding: .25rem .3rem; font-size: 13px }
.name span { writing-mode: vertical-rl; rotate: 180deg; width: max-content; height: max-content; max-height: 13rem; white-space: normal; overflow-wrap: anywhere; text-align: left; padding: .3rem 0; font: 13px/1.1 system-ui, sans-serif }
.matrix .grants code { display: block }
.grants code { display: inline-block; margin-right: .7rem; overflow-wrap: anywhere }
.list th, .list td { vertical-align: top } .list thead th { white-space: nowrap } .list tbody tr { scroll-margin-top: 3rem }
.list tbody th, .list .grants { overflow-wrap: anywhere } .list tbody th { width: 22% } .list .grants { width: 28% } .list .proof { width: 16% } .list p { font-size: 13px; font-weight: 400 } .list .short { white-space: nowrap }
.legend > .narrow { display: none }
@media (max-width: 56rem) {
  .wide { display: none } .legend > .narrow { display: block }
  body { margin: 1rem auto } .concern, dl { grid-template-columns: 1fr } dl { padding: 0 } dt { font-weight: 600 } dt b { float: none } dt b::before { content: "(" } dt b::after { content: ")" } dd { margin-bottom: .4rem }
  .list thead { display: none } .list, .list tbody, .list tr, .list th, .list td { display: block; width: auto !important }
  .list tr { border-bottom: 1px solid var(--line); padding: .5rem 0 } .list th, .list td { border: 0; padding: 0; overflow-wrap: anywhere }
  .list td { padding-left: 5.5rem } .list td::before { content: attr(data-name); float: left; margin-left: -5.5rem; color: var(--dim) }
}
@media print { .scroll { max-height: none; overflow: visible } thead { position: static } * { print-color-adjust: exact } }`;
