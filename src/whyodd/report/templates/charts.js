// Draws the charts, and draws them again for another theme or for paper.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const darkColours = new Map(Object.entries(JSON.parse(byId("dark").textContent)));
const darkTheme = matchMedia("(prefers-color-scheme: dark)");
const paper = matchMedia("print");
const PAPER_WIDTH = 656; // the room inside a section, in screens.css
const drawn = new WeakMap(); // element -> chart
let isPrinting = false;

// {"$": n} stands for part n of the pool.
function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (value === null || typeof value !== "object") return value;
  if ("$" in value) return unpack(data.pool[value.$]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item)]));
}

// A fresh copy, as Plotly writes into what it is given.
function themed(value, key = "") {
  if (Array.isArray(value)) return value.map((item) => themed(item, key));
  if (value !== null && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, themed(item, name)]));
  }
  const isDark = darkTheme.matches && !isPrinting && key.includes("color");
  return (isDark && darkColours.get(value)) || value;
}

function draw(element, chart) {
  drawn.set(element, chart);
  const { data: traces, layout } = themed(chart);
  // Without dragging, a finger on a chart still scrolls the page.
  if (!layout.scene) layout.dragmode = false;
  if (isPrinting) {
    layout.width = element.parentElement.matches(".grid") ? PAPER_WIDTH / 2 - 2 : PAPER_WIDTH;
    layout.height = element.clientHeight;
  }
  const config = { displayModeBar: false, responsive: !isPrinting, scrollZoom: false };
  return Plotly.newPlot(element, traces, layout, config);
}

function redraw(forPaper) {
  isPrinting = forPaper;
  for (const element of document.querySelectorAll(".chart")) draw(element, drawn.get(element));
}

for (const element of document.querySelectorAll("[data-chart]")) {
  draw(element, unpack(data.charts[element.dataset.chart]));
}
darkTheme.addEventListener("change", () => redraw(isPrinting));
paper.addEventListener("change", () => redraw(paper.matches));
addEventListener("beforeprint", () => redraw(true));
addEventListener("afterprint", () => redraw(paper.matches));
