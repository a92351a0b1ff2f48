function download(name, type, content) {
  const link = element("a", { href: URL.createObjectURL(new Blob([content], { type })), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function startChart(figure) {
  const plot = figure.querySelector(".plot");
  if (plot.data) return plot;
  const { data: traces, layout } = data.parts[figure.dataset.part];
  await Plotly.newPlot(plot, traces, layout, { displayModeBar: false, responsive: true });
  if (figure.dataset.signals) {
    plot.on("plotly_click", ({ points }) => {
      const signal = data.signals[`${figure.dataset.signals}/${points[0].text}`];
      const panel = figure.parentElement.nextElementSibling;
      panel.replaceChildren(signal ? drawSignal(signal) : "That record's ECG is not in this report's sample.");
    });
  }
  return plot;
}

async function exportFigure(figure, kind) {
  const name = `${figure.dataset.name}.${kind}`;
  if (kind === "svg") {
    const plot = await startChart(figure);
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    download(name, "image/svg+xml", await Plotly.toImage(plot, { format: "svg", imageDataOnly: true, ...size }));
  } else {
    // The mark makes spreadsheets read the file as UTF-8.
    const mark = kind === "csv" ? "\ufeff" : "";
    const [ours, withQuoted] = data.parts[figure.dataset.part];
    const table = figure.querySelector(".show-quoted:checked") ? withQuoted : ours;
    download(name, "text/plain;charset=utf-8", mark + table[kind]);
  }
}

// Charts and viewers are built as they come near, so that a large report opens at once.
const onSight = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      onSight.unobserve(target);
      (target.matches(".chart") ? startChart : startViewer)(target);
    }
  },
  { rootMargin: "1500px" },
);
for (const figure of document.querySelectorAll(".chart, .viewer")) onSight.observe(figure);

for (const button of document.querySelectorAll("[data-export]")) {
  button.addEventListener("click", () => exportFigure(button.closest("figure"), button.dataset.export));
}

for (const picker of document.querySelectorAll(".picker")) {
  const select = picker.querySelector("select");
  select.addEventListener("input", () => {
    picker.querySelectorAll(":scope > .choice").forEach((choice, index) => {
      choice.hidden = index !== select.selectedIndex;
    });
  });
}
