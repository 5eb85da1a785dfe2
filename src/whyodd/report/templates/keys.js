// Moves through the list and marks rows from the keyboard.

const STEPS = { ArrowDown: 1, ArrowUp: -1 };
const VERDICTS = { p: "problem", f: "fine", u: undefined };

function move(step) {
  const shown = shownRows();
  const row = shown[shown.indexOf(chosenRow) + step] ?? chosenRow;
  choose(row);
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  if (!chosenRow || event.ctrlKey || event.metaKey || event.altKey) return;
  const letter = event.key.toLowerCase();
  if (event.target === byId("search")) {
    if (event.key !== "ArrowDown") return;
    move(0);
  } else if (event.key in STEPS) {
    move(STEPS[event.key]);
  } else if (letter in VERDICTS && event.shiftKey && patternsOf(chosenRow).length) {
    markPatterns(chosenPattern === null ? patternsOf(chosenRow) : [chosenPattern], VERDICTS[letter]);
  } else if (letter in VERDICTS) {
    markRow(chosenRow, VERDICTS[letter]);
    if (VERDICTS[letter]) move(1);
  } else if (event.key === "Enter" && rows.includes(event.target)) {
    event.target.click();
  } else {
    return;
  }
  event.preventDefault();
});
