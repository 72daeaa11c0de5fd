#pragma once

#include <string_view>

namespace advisor {

inline constexpr std::string_view page_style = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #17202c; --soft: #5a6575;
  --rule: #dfe3e9; --accent: #1d5fd1; --muted: #9aa7b8; --limit: #b8480b;
  --kind0: #1d5fd1; --kind1: #56b4e9; --kind2: #009e73; --kind3: #e69f00; --kind4: #cc79a7; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #0f141b; --card: #181f29; --ink: #e6ebf2; --soft: #9eabbc; --rule: #2b3543;
    --accent: #6ea8ff; --muted: #5f6e82; --limit: #ffa15c;
    --kind0: #4a86e8; --kind1: #a5dcf7; --kind2: #2fbf94; --kind3: #f0b429; --kind4: #e092bd; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; }
main { max-width: 1120px; margin: auto; padding: 28px 16px 48px; }
article + article { margin-top: 56px; }
.eyebrow { margin: 0; color: var(--accent); font-size: 13px; font-weight: 600; }
h1 { margin: 4px 0 20px; font-size: clamp(22px, 4.4vw, 32px); line-height: 1.2; letter-spacing: -.01em; }
h2 { margin: 0 0 8px; font-size: 16px; }
.card, .figure { background: var(--card); border: 1px solid var(--rule); border-radius: 10px; padding: 16px; }
.card { margin: 12px 0 0; min-width: 0; }
.figures { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); }
.figure span { display: block; color: var(--soft); font-size: 13px; }
.figure b { display: block; font-size: clamp(17px, 2.2vw, 22px); overflow-wrap: normal; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 16px; margin: 0; }
dt, figcaption, ul { color: var(--soft); }
dd { margin: 0; }
ul { margin: 12px 0 0; padding-left: 18px; font-size: 13px; }
.charts { display: grid; gap: 0 12px; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); }
.charts > :last-child:nth-child(odd) { grid-column: 1 / -1; }
figcaption { margin-bottom: 8px; font-size: 13px; }
svg { display: block; width: 100%; max-width: 520px; height: auto; font-size: 12px; fill: var(--ink); }
.tick { fill: var(--soft); } .end { text-anchor: end; } .middle { text-anchor: middle; }
.strong { font-weight: 700; } .limit, .limit-text { fill: var(--limit); }
.grid { stroke: var(--rule); } .bar, .other { fill: var(--muted); } .chosen { fill: var(--accent); }
.kind0 { fill: var(--kind0); } .kind1 { fill: var(--kind1); } .kind2 { fill: var(--kind2); }
.kind3 { fill: var(--kind3); } .kind4 { fill: var(--kind4); } .kind5 { fill: var(--muted); }
.free { fill: var(--page); stroke: var(--muted); }
.whisker { stroke: var(--ink); stroke-width: 1.5; }
.range { stroke: var(--muted); stroke-width: 2; } .range.chosen { stroke: var(--accent); }
.curve { fill: none; stroke: var(--soft); stroke-width: 1.5; }
.hollow { fill: var(--card); stroke: var(--soft); r: 3px; }
.target { stroke: var(--limit); stroke-dasharray: 4 3; } .missed { fill: var(--limit); opacity: .08; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 7px 8px; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top;
  overflow-wrap: break-word; }
th { color: var(--soft); font-weight: 600; white-space: nowrap; }
tbody tr:last-child td { border-bottom: 0; }
tfoot td { border-top: 2px solid var(--rule); border-bottom: 0; font-weight: 700; }
.number { text-align: right; white-space: nowrap; }
.sortable { font-size: 13px; } .sortable td { white-space: nowrap; }
th button { all: unset; cursor: pointer; } th button:focus-visible { outline: 2px solid var(--accent); }
th[aria-sort] { color: var(--accent); }
th[aria-sort=ascending] button::after { content: " \25B4"; }
th[aria-sort=descending] button::after { content: " \25BE"; }
@media (max-width: 520px) { dl { grid-template-columns: 1fr; gap: 0; } dd { margin-bottom: 8px; }
  .card { padding: 12px; } .legend { font-size: 15px; }
  .evidence thead { display: none; } .evidence tr { display: block; padding: 6px 0; }
  .evidence td { display: inline-block; padding: 0 8px 0 0; border: 0; }
  .evidence td:first-child { font-weight: 600; }
  .evidence td:last-child { display: block; color: var(--soft); } }
@media print {
  :root { color-scheme: light; --page: #fff; }
  body { font-size: 11px; } main { padding: 0; } .card { break-inside: avoid; padding: 10px; }
  .charts { grid-template-columns: 1fr 1fr; } .scroll { overflow: visible; }
  .figures { grid-template-columns: repeat(auto-fit, minmax(110px, 1fr)); }
  table, ul, figcaption { font-size: 10px; } .sortable { font-size: 9px; }
  th, td { padding: 4px; } .sortable td { white-space: normal; }
  article + article { break-before: page; margin-top: 0; }
}
)css";

inline constexpr std::string_view page_script = R"js(
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const cell = (row) => row.cells[heading.cellIndex];
    const order = heading.classList.contains("number")
      ? (a, b) => (a.dataset.sort ?? 0) - (b.dataset.sort ?? 0)
      : (a, b) => a.textContent.localeCompare(b.textContent, "en", {numeric: true});
    body.append(...[...body.rows].sort((a, b) => sign * order(cell(a), cell(b))));
  });
}
)js";

} // namespace advisor
