// Shows the chosen row: its reason and its charts.

const rows = [...document.querySelectorAll("#findings tbody tr")]; // in the order of data.details
const shownRows = () => [...document.querySelectorAll("#findings tbody tr:not([hidden])")];
const patternsOf = (row) => JSON.parse(row.dataset.patterns);
const hasWebGL = Boolean(document.createElement("canvas").getContext("webgl"));
const COLOURS = "Red is this row. Blue is the others: the stronger or taller, the more.";
const BREAK = " The axis is cut at //.";
let chosenRow = null;

function add(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function addFigure(title, caption, charts) {
  const figure = add(byId("views"), "figure", "");
  add(add(figure, "figcaption", "", title), "span", "hint", caption);
  const grid = add(figure, "div", charts.length > 1 ? "grid" : "");
  const drawable = charts.filter((chart) => hasWebGL || !chart.layout.scene);
  // Every box is placed before any is drawn in, so that each chart knows its size.
  drawable.map(() => add(grid, "div", "chart")).forEach((box, place) => draw(box, drawable[place]));
}

function choose(row) {
  if (row === chosenRow) return;
  chosenRow = row;
  for (const other of rows) other.setAttribute("aria-current", other === row);
  byId("title").textContent = row?.dataset.title ?? "";
  byId("reason").textContent = row?.querySelector(".reason").textContent ?? "";
  byId("views").querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
  byId("views").replaceChildren();
  const detail = data.details[rows.indexOf(row)];
  byId("no-charts").hidden = !row || Boolean(detail);
  if (!detail) return;
  const { views, errors } = unpack(detail);
  for (const { title, caption, charts } of views) {
    const isCut = charts.some((chart) => chart.layout.annotations?.length);
    addFigure(title, `${caption}. ${COLOURS}${isCut ? BREAK : ""}`, charts);
  }
  addFigure("Error by column", "Red is at fault. Amber is what the reason rests on, or is odd along with it.", [errors]);
}

for (const row of rows) {
  row.addEventListener("click", (event) => {
    choose(row);
    if (!event.target.closest(".marks")) byId("reason").scrollIntoView({ block: "nearest" });
  });
}
