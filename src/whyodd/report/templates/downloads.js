// Saves rows with their verdicts as CSV. The lines come ready, with nothing in them that would run.

function download(kind, chosen) {
  const [header, ...lines] = data.downloads[kind];
  const body = chosen.map((row) => `${lines[rows.indexOf(row)]},${verdictOn(row) ?? ""}`);
  // Without the byte-order mark, Excel misreads accents.
  const file = new Blob(["\ufeff", [`${header},verdict`, ...body, ""].join("\r\n")], { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${data.name.replace(/\.\w+(\.gz)?$/, "")}-${kind}.csv`;
  link.click();
}

byId("download-findings").addEventListener("click", () => download("findings", shownRows()));
byId("download-verdicts").addEventListener("click", () => download("verdicts", rows.filter(verdictOn)));
