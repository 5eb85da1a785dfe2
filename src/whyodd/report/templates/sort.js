// Sorts the list by a heading. Numbers and dates carry their order in data-value.

const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a, b) {
  return a.dataset.value ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
}

function sort(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const cell = (row) => row.cells[header.cellIndex];
  rows[0].parentElement.append(...[...rows].sort((a, b) => sign * compare(cell(a), cell(b))));
}

for (const header of document.querySelectorAll("#findings th")) {
  header.addEventListener("click", () => sort(header));
}
