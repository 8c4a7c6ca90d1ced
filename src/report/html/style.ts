export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --text: #1c2128; --dim: #59636e; --line: #d1d9e0; --panel: #f4f6f8;
  --data: #0b62c4; --critical: #c21f2c; --warning: #946200; --none: #1a7f37; --second: #bc4c00; --third: #8250df; }
@media screen and (prefers-color-scheme: dark) { :root { --page: #11151b; --text: #e3e8ee; --dim: #9aa5b1;
  --line: #363e48; --panel: #1a2028; --data: #5aa9ff; --critical: #ff7b80; --warning: #e3b341; --none: #56d364;
  --second: #ffa657; --third: #d2a8ff; } }
* { box-sizing: border-box; }
body { max-width: 60rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; background: var(--page); color: var(--text);
  font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; line-height: 1.25; border-left: .35rem solid; padding-left: .7rem; }
h1 + p { font-size: 1.1rem; }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; padding-bottom: .2rem; border-bottom: 1px solid var(--line); }
h3 { font-size: 1rem; margin: 1rem 0 .25rem; }
.critical, strong { color: var(--critical); } .warning { color: var(--warning); } .none { color: var(--none); }
.info { color: var(--dim); } .leader { color: var(--data); }
ul, ol { margin: .25rem 0; padding-left: 1.4rem; } li { margin: .3rem 0; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem; } dt { color: var(--dim); } dd { margin: 0; }
pre { margin: .3rem 0; padding: .5rem .7rem; border-radius: .3rem; background: var(--panel); white-space: pre-wrap;
  font: .82rem/1.45 ui-monospace, monospace; }
pre span { color: var(--dim); } li pre { user-select: all; }
summary { cursor: pointer; padding: .25rem 0; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem 1rem .25rem 0; text-align: left; vertical-align: top; white-space: nowrap; }
th { color: var(--dim); font-weight: normal; } td { border-top: 1px solid var(--line); }
td:last-child:not(.right) { white-space: normal; min-width: 10rem; } .right { text-align: right; }
figure { margin: 1rem 0; break-inside: avoid; print-color-adjust: exact; }
figcaption, .caption span, .axis, .rule { color: var(--dim); } figcaption, .caption, .axis { font-size: .8rem; }
.caption { margin-top: .4rem; }
.plot, .strip, .lane, .axis { position: relative; height: 1.4rem; }
.plot { height: 3.5rem; border-bottom: 1px solid var(--line); } .plot.main { height: 8rem; }
svg { position: absolute; inset: 0; width: 100%; height: 100%; }
path { fill: none; stroke: currentColor; stroke-width: 1.5; vector-effect: non-scaling-stroke; }
.filled { color: var(--data); fill: currentColor; fill-opacity: .25; }
figure .member0 { color: var(--data); } figure .member1 { color: var(--second); } figure .member2 { color: var(--third); }
figure .member3 { color: var(--none); } figure .member4 { color: var(--text); } .caption span + span { margin-left: .4rem; }
.band { position: absolute; top: 0; bottom: 0; background: color-mix(in srgb, currentColor 16%, transparent); }
.strip .band { border-left: 2px solid; font-size: .75rem; line-height: 1.4rem; text-indent: .3rem; white-space: nowrap;
  overflow: hidden; text-overflow: ellipsis; }
.lane .band { top: 1rem; bottom: .1rem; background: currentColor; border-radius: 1px; }
.name { position: absolute; font-size: .75rem; line-height: 1rem; white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.name.before { text-align: right; }
.rule { position: absolute; left: 0; right: 0; border-top: 1px dotted var(--line); font-size: .7rem; }
.rule i { position: absolute; bottom: 0; font-style: normal; z-index: 1; }
.axis span { position: absolute; transform: translateX(-50%); white-space: nowrap; }
@media (max-width: 30rem) { .axis span:nth-child(even) { display: none; }
  th, td { padding-right: .6rem; white-space: normal; overflow-wrap: normal; } }
@media print { body { max-width: none; padding: 0; font-size: 10pt; } h2 { break-after: avoid; } tr, pre { break-inside: avoid; }
  .table { overflow: visible; } details::details-content { content-visibility: visible; } }
`;
