const packed = Uint8Array.from(atob(document.getElementById("plotly").text), c => c.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
const library = document.createElement("script");
library.text = await new Response(unpacked).text();
document.head.append(library);

const plots = [...document.querySelectorAll(".plot")];
const touch = matchMedia("(pointer: coarse)").matches;
const modeBarButtons = [["zoom2d", "pan2d", "autoScale2d", "resetScale2d", "toImage"]];

function draw(plot, printSize) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.text);
  // On a touch screen a drag scrolls the page, until zoom is chosen in the plot's toolbar.
  const dragmode = touch ? false : "zoom";
  const config = { responsive: !printSize, staticPlot: !!printSize, displaylogo: false, modeBarButtons };
  Plotly.newPlot(plot, data, { ...layout, dragmode, ...printSize }, config);
}

// A plot is drawn when it comes into view, so that a long page opens at once.
const watcher = new IntersectionObserver(entries => {
  for (const { target } of entries.filter(entry => entry.isIntersecting)) {
    watcher.unobserve(target);
    draw(target);
  }
}, { rootMargin: "600px" });
const watch = () => plots.forEach(plot => watcher.observe(plot));
watch();

// Nothing is laid out for the paper yet when this runs, so the sizes are those of A4 and Letter.
addEventListener("beforeprint", () => {
  watcher.disconnect();
  for (const plot of plots) {
    // The more plots a unit has, the lower they are, so that they share one sheet.
    const figures = [...plot.closest(".panels").children];
    const rows = Math.ceil(figures.reduce((sum, each) => sum + (each.matches(".wide") ? 1 : 0.5), 0));
    const height = Math.max(130, Math.min(260, 640 / rows - 40));
    draw(plot, { width: plot.closest(".wide") ? 700 : 344, height });
  }
});
addEventListener("afterprint", watch);
