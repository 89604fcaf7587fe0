#pragma once

namespace upriver {

constexpr const char* kReportStyle = R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2430; --faint: #636d7c; --line: #e1e5ea;
  --add: #17803d; --add-bg: #e3f6e9; --del: #c62f2f; --del-bg: #fdeaea; --upd: #94600a; --upd-bg: #fdf3dc;
  --range: #2563eb; --range-bg: #edf3fe; --undo: #7c3aed; --tag: #0e7490 }
@media (prefers-color-scheme: dark) { :root { --page: #11151b; --card: #191f28; --ink: #e3e8ef; --faint: #98a3b3;
  --line: #2b3441; --add: #56c77e; --add-bg: #15301f; --del: #f27979; --del-bg: #3a1c1e; --upd: #e5b454;
  --upd-bg: #352b14; --range: #7aa7ff; --range-bg: #1b2840; --undo: #b794ff; --tag: #4fc3dd } }
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1200px; padding: 22px 20px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, "Segoe UI", Roboto, Helvetica, Arial, sans-serif }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 16px }
p, ul { margin: 8px 0 0; overflow-wrap: anywhere }
header { display: flex; flex-wrap: wrap; gap: 12px; justify-content: space-between; align-items: end }
header p { margin: 0 }
section { margin-top: 14px; padding: 14px 18px; background: var(--card); border: 1px solid var(--line); border-radius: 10px }
.bar { display: flex; flex-wrap: wrap; gap: 6px 16px; align-items: center; margin-bottom: 8px }
.bar h2 { margin-right: auto }
.faint, footer, .null { color: var(--faint) }
.null { font-style: italic }
footer { margin-top: 14px; font-size: 12px }
#totals { display: flex; gap: 8px }
#totals div { min-width: 104px; padding: 6px 14px; border-radius: 10px; color: var(--faint); background: var(--card); border: 1px solid var(--line) }
#totals b { display: block; font-size: 22px }
.legend { font-size: 12px; color: var(--faint) }
.legend::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 2px; background: var(--swatch) }
.legend.added { --swatch: var(--add) } .legend.removed { --swatch: var(--del) }
.legend.range::before { background: var(--range-bg); outline: 1px solid var(--range) }
.legend.undo::before { border-radius: 50%; background: var(--undo) } .legend.tag::before { border-radius: 50%; background: var(--tag) }
.legend.unreadable { --swatch: repeating-linear-gradient(135deg, var(--faint) 0 1px, transparent 1px 3px) }
svg { display: block; overflow: visible; width: 100%; font-size: 11px; fill: var(--faint) }
svg .end { text-anchor: end } svg .middle { text-anchor: middle } svg .unit { font-weight: 600; fill: var(--ink) }
svg .added { fill: var(--add) } svg .removed { fill: var(--del) } svg .grid { fill: var(--line) }
svg .range { fill: var(--range-bg) } svg .unreadable { fill: url(#hatch); opacity: .3 }
svg .undo { color: var(--undo) } svg .tag { color: var(--tag) } svg g { fill: currentColor; font-weight: 600 }
svg path { stroke: currentColor; stroke-dasharray: 2 3 }
svg .spot { fill: var(--ink); opacity: 0 } svg .spot:hover { opacity: .08 }
input[type=search] { width: 250px; padding: 5px 10px; font: inherit; color: inherit; background: var(--page); border: 1px solid var(--line); border-radius: 6px }
.scroll { max-height: 70vh; margin-top: 8px; overflow: auto }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 5px 10px; text-align: left; vertical-align: top; unicode-bidi: isolate; border-top: 1px solid var(--line) }
th { position: sticky; top: 0; border: 0; background: var(--card); color: var(--faint); white-space: nowrap }
th small { font-weight: 400 }
.number { text-align: right } .number, .tight { white-space: nowrap }
tr { scroll-margin: 80px } tr:target { background: var(--upd-bg) }
#commits .range td:first-child { box-shadow: inset 3px 0 var(--range) }
#commits .wide { width: 40%; overflow-wrap: anywhere }
#commits .wide small { font-size: 12px; color: var(--faint) }
.chip { margin-right: 5px; padding: 0 7px; font-size: 12px; white-space: nowrap; border: 1px solid; border-radius: 9px; color: var(--faint) }
.chip.tag { color: var(--tag) }
.plus, #diff .insert td:first-child { color: var(--add) } .minus, #diff .delete td:first-child { color: var(--del) }
.tilde, #diff .update td:first-child { color: var(--upd) }
#diff td { white-space: pre } #diff td:first-child { width: 1%; font-weight: 600 }
#diff .insert { background: var(--add-bg) } #diff .delete { background: var(--del-bg) }
del, ins { padding: 1px 4px; border-radius: 4px; unicode-bidi: isolate }
del { color: var(--del); background: var(--del-bg) } ins { color: var(--add); background: var(--add-bg); text-decoration: none; font-weight: 600 }
#capped { padding: 6px 10px; color: var(--upd); background: var(--upd-bg); border-radius: 6px }
@media print { .scroll { max-height: none; overflow: visible } input, label { display: none } * { print-color-adjust: exact } }
)css";

/// The filter of the commits. Everything else is in the page without it.
constexpr const char* kReportScript = R"js(
const [search, only, shown] = ["search", "only", "shown"].map(id => document.getElementById(id));
const rows = [...document.querySelectorAll("#commits tbody tr")];
const texts = rows.map(row => [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase());
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  rows.forEach((row, i) => {
    row.hidden = (only.checked && !row.classList.contains("range")) || !words.every(word => texts[i].includes(word));
  });
  shown.textContent = `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
}
search.addEventListener("input", filter);
only.addEventListener("input", filter);
document.getElementById("chart").addEventListener("click", () => {
  search.value = "";
  only.checked = false;
  filter();
});
filter();
)js";

}  // namespace upriver
