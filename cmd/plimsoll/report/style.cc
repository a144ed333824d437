#include "cmd/plimsoll/report/html.h"

namespace plimsoll::cli {

const char kStyleSheet[] = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --rule: #e1e4ea; --text: #1b2230; --faint: #5f6b7e;
  --blue: #2f6fd0; --green: #12866a; --amber: #a86400; --red: #cc2f3d; --violet: #8355c7;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11151c; --card: #1a202a; --rule: #2d3644; --text: #e4e8ef; --faint: #98a3b5;
    --blue: #6aa5f8; --green: #43c59e; --amber: #f0b040; --red: #ff7580; --violet: #b794f0;
  }
}
* { box-sizing: border-box }
body {
  max-width: 1240px; margin: 0 auto; padding: 24px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere;
}
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 14px; margin-bottom: 16px }
header code { flex-basis: 100%; color: var(--faint) }
h1 { margin: 0; font-size: 26px }
h2 { margin: 22px 0 10px; font-size: 17px }
h3 { margin: 0; font-size: 14px; color: var(--text) }
ul { display: flex; flex-wrap: wrap; margin: 0; padding: 0; list-style: none; font-size: 12px }
summary, label { margin: 10px 0; color: var(--blue); cursor: pointer }
label { display: inline-block; margin-left: 4px }
.card {
  min-width: 0; margin: 0; padding: 12px 14px;
  background: var(--card); border: 1px solid var(--rule); border-radius: 8px;
}
.figures, .charts { display: grid; gap: 12px }
.figures { grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)) }
.figures b { display: block; font-size: 24px; font-weight: 600 }
.charts { grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)) }
.pair { display: grid; gap: 12px; grid-template-columns: repeat(2, minmax(0, 1fr)) }
@media (max-width: 720px) { .pair { grid-template-columns: minmax(0, 1fr) } }
figcaption { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 12px }
figcaption, .figures span, small, .legend, th, .faint { color: var(--faint) }
.strong { font-weight: 600 }
.good { color: var(--green) }
.caution { color: var(--amber) }
.bad { color: var(--red) }

svg { display: block; width: 100%; margin: 4px 0; overflow: visible }
td svg { width: 100px; height: 20px; margin: 0 }
text { fill: var(--faint); font-size: 11px }
text.x { text-anchor: middle }
text.y { text-anchor: end }
path { fill: none; stroke: var(--c); stroke-width: 1.5; vector-effect: non-scaling-stroke }
.grid { --c: var(--rule); stroke-width: 1 }
.area { --c: var(--blue); fill: var(--c); fill-opacity: .18 }
/* The run begins and ends there; the amount does not fall to zero. */
path.area { clip-path: inset(-2px 1px) fill-box }
.layer { fill: var(--c); stroke: none }
.pending { --c: var(--violet) }
.cost { --c: var(--green) }
.hard { --c: var(--red) }
.soft { --c: var(--amber); stroke-dasharray: 6 4 }
.c0 { --c: #4c86d9 } .c1 { --c: #eda23b } .c2 { --c: #38ab8b } .c3 { --c: #c96fae }
.c4 { --c: #7fc8ec } .c5 { --c: #d9653b } .c6 { --c: #b5bd4c } .c7 { --c: #939cab }
.legend { gap: 2px 16px }
.legend i {
  display: inline-block; width: 12px; height: 12px; margin-right: 6px; vertical-align: middle;
  border-radius: 2px; background: var(--c);
}
.legend .hard, .legend .soft {
  width: 18px; height: 0; border-radius: 0; border-top: 2px solid var(--c); background: none;
}
.legend .soft { border-top-style: dashed }

.scroll { max-height: 80vh; padding: 0; overflow: auto }
.charts .scroll { max-height: 280px }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 6px 10px; text-align: left; vertical-align: top; overflow-wrap: break-word }
th {
  position: sticky; top: 0; padding-top: 12px; background: var(--card);
  font-size: 11px; white-space: nowrap;
}
td { border-top: 1px solid var(--rule) }
.n { text-align: right }
.chips { gap: 6px }
.chips li {
  padding: 2px 10px; background: var(--card); border: 1px solid var(--rule); border-radius: 12px;
}
.decisions td:not(:last-child) { width: 1%; white-space: nowrap }
input:checked ~ .decisions .routine { display: none }
@media print { .scroll, .charts .scroll { max-height: none } .card { break-inside: avoid } }
)css";

}  // namespace plimsoll::cli
