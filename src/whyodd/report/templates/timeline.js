// A log's timeline. Choosing an episode, in the list or on the line, draws its sensors.
const episodeRows = [...document.querySelectorAll("#episodes tbody tr")];

function showEpisode(number, mayScroll) {
  const row = episodeRows[number];
  for (const other of episodeRows) other.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  if (mayScroll) row.closest(".scroller").scrollTop = row.offsetTop - episodeRows[0].offsetTop;
  byId("episode-title").textContent = row.querySelector("button").textContent;
  draw(byId("episode-sensors"), unpack(data.log.details[number]));
}

episodeRows.forEach((row, number) => row.addEventListener("click", () => showEpisode(number)));
draw(byId("score-line"), unpack(data.log.overview)).then((line) => {
  line.on("plotly_click", ({ points: [point] }) => {
    if (point.curveNumber === 1) showEpisode(point.pointNumber, true);
  });
});
if (episodeRows.length) showEpisode(data.log.worst, true);
