// Keeps the verdicts on rows and on patterns, in the browser's storage where it allows that.

let marks = { rows: {}, patterns: {} }; // a row's or a pattern's number -> "problem" or "fine"
let isStored = true;

const verdictOn = (row) => marks.rows[row.dataset.row];
const markedPatterns = () => [...patterns.keys()].filter((number) => marks.patterns[number]);

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    isStored = false;
  }
  showMarks();
}

const loadMarks = () => withStorage((storage) => (marks = JSON.parse(storage.getItem(data.storage)) ?? marks));
const saveMarks = () => withStorage((storage) => storage.setItem(data.storage, JSON.stringify(marks)));

function markRow(row, verdict) {
  marks.rows[row.dataset.row] = verdict;
  for (const number of patternsOf(row)) {
    if (marks.patterns[number] !== verdict) delete marks.patterns[number];
  }
  saveMarks();
}

function markPatterns(numbers, verdict) {
  for (const number of numbers) marks.patterns[number] = verdict;
  for (const row of rows.filter((row) => patternsOf(row).some((number) => numbers.includes(number)))) {
    // A row that is odd in two ways is fine only if both are. Until then, its own problem stands.
    const all = patternsOf(row).map((number) => marks.patterns[number]);
    if (all.includes("problem")) marks.rows[row.dataset.row] = "problem";
    else if (all.every((own) => own === "fine")) marks.rows[row.dataset.row] = "fine";
    else if (!verdict) delete marks.rows[row.dataset.row];
  }
  saveMarks();
}

function press(parent, verdict) {
  for (const button of parent.querySelectorAll("[data-mark]")) button.ariaPressed = button.dataset.mark === verdict;
}

function showMarks() {
  for (const row of rows) {
    row.dataset.verdict = verdictOn(row) ?? "";
    row.querySelector(".verdict").dataset.value = [undefined, "problem", "fine"].indexOf(verdictOn(row));
    press(row, verdictOn(row));
  }
  patterns.forEach((pattern, number) => press(pattern.parentElement, marks.patterns[number]));
  const count = rows.filter(verdictOn).length;
  const wholes = markedPatterns().length;
  const also = wholes ? `, and ${wholes} whole pattern${wholes > 1 ? "s" : ""}` : "";
  const warning = isStored ? "" : ". This browser will not keep them: download them before you leave";
  byId("marked").textContent = `${count} of ${rows.length} marked${also}${warning}`;
  byId("download-verdicts").disabled = byId("next").hidden = !count && !wholes;
}

for (const button of document.querySelectorAll("[data-mark]")) {
  button.addEventListener("click", () => {
    const verdict = button.ariaPressed === "true" ? undefined : button.dataset.mark;
    const row = button.closest("tr");
    if (row) markRow(row, verdict);
    else markPatterns([patterns.indexOf(button.closest(".kind").firstElementChild)], verdict);
  });
}
addEventListener("storage", loadMarks); // from the same report in another tab
loadMarks();
