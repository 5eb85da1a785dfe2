// Saves rows and patterns with their verdicts as CSV. The lines come ready, with nothing in them that would run.

function download(kind, chosenRows, chosenPatterns) {
  const lines = data.downloads[kind];
  const body = [
    ...chosenRows.map((row) => `${lines.rows[rows.indexOf(row)]},${verdictOn(row) ?? ""}`),
    ...chosenPatterns.map((number) => `${lines.patterns[number]},${marks.patterns[number]}`),
  ];
  // Without the byte-order mark, Excel misreads accents.
  const file = new Blob(["\ufeff", [`${lines.header},verdict`, ...body, ""].join("\r\n")], { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${data.name.replace(/\.\w+(\.gz)?$/, "")}-${kind}.csv`;
  link.click();
}

byId("download-findings").addEventListener("click", () => {
  const inView = new Set(shownRows().flatMap(patternsOf));
  download("findings", shownRows(), markedPatterns().filter((number) => inView.has(number)));
});
byId("download-verdicts").addEventListener("click", () => download("verdicts", rows.filter(verdictOn), markedPatterns()));
