// Narrows the list to a pattern, and to the words searched for.

const patterns = [...document.querySelectorAll(".pattern")];
let chosenPattern = null;

const unaccented = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
// 3,181.23 and 3.181,23 both become 3181.23.
const ungrouped = (text) => text.replace(/(?<=\d)[,.'’ ](?=\d{3}(?!\d))/g, "").replace(/(?<=\d),(?=\d)/g, ".");
const texts = new Map(
  rows.map((row) => {
    const cells = [...row.querySelectorAll("td:not(.verdict)")];
    const text = unaccented(cells.map((cell) => cell.textContent).join("\n"));
    return [row, `${text}\n${ungrouped(text)}`];
  }),
);

function matcher(query) {
  const place = /\b(row|line)\s+(\d+)\b/;
  const [, unit, number] = query.match(place) ?? [];
  const words = query.replace(place, "").split(/\s+/);
  // A spreadsheet calls a line a row, so "row 50" finds either.
  const isThere = (row) => !unit || row.dataset.place === number || (unit === "row" && row.dataset.row === number);
  const has = (row, word) => texts.get(row).includes(word) || texts.get(row).includes(ungrouped(word));
  return (row) => isThere(row) && words.every((word) => has(row, word));
}

function filter() {
  const query = unaccented(byId("search").value).trim();
  const found = new Set(rows.filter(matcher(query)));
  for (const row of rows) {
    row.hidden = !found.has(row) || (chosenPattern !== null && !patternsOf(row).includes(chosenPattern));
  }
  const shown = shownRows();
  const outside = found.size - shown.length;
  byId("shown").textContent = `${shown.length} of ${rows.length}`;
  byId("elsewhere").hidden = !query || !outside;
  byId("elsewhere").textContent = `${outside} outside this pattern. Search all the findings`;
  byId("nothing").hidden = found.size > 0;
  choose(shown.includes(chosenRow) ? chosenRow : (shown[0] ?? null));
}

function choosePattern(number) {
  chosenPattern = number;
  patterns.forEach((pattern, place) => pattern.setAttribute("aria-pressed", place === number));
  filter();
}

patterns.forEach((pattern, number) =>
  pattern.addEventListener("click", () => {
    byId("search").value = "";
    choosePattern(chosenPattern === number ? null : number);
    byId("search").scrollIntoView({ block: "nearest" });
  }),
);
byId("elsewhere").addEventListener("click", () => choosePattern(null));
byId("search").addEventListener("input", filter);
// After Back, the browser fills the box in again and sends no event for it.
addEventListener("pageshow", () => setTimeout(filter));
filter();
