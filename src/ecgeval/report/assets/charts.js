async function loadPlotly() {
  const packed = document.getElementById("plotly");
  if (!packed) return;
  const stream = new Blob([bytesOf(packed.textContent)]).stream().pipeThrough(new DecompressionStream("gzip"));
  document.head.append(element("script", {}, await new Response(stream).text()));
}

const plotlyLoaded = loadPlotly();
const isTouch = matchMedia("(pointer: coarse)").matches;
const plainText = (inert) => inert.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

// Draws a chart at its present width, with a ring around a map's chosen point. It does not wait
// for anything, so that it can run just before the page is printed.
function drawChart(figure) {
  const [plot, map] = [figure.querySelector(".plot"), figure.closest(".map")];
  const chosen = map && address.get(keyOf(map, "point", ".map"));
  const state = JSON.stringify([plot.clientWidth, chosen]);
  if (!window.Plotly || !plot.clientWidth || plot.dataset.drawn === state) return plot;
  const isNew = !plot.dataset.drawn;
  plot.dataset.drawn = state;
  const { data: traces, layout } = structuredClone(data.parts[figure.dataset.part]);
  for (const { x, y, text } of chosen ? [...traces] : []) {
    const at = text?.map(plainText).indexOf(chosen) ?? -1;
    const marker = { symbol: "circle-open", size: 20, color: "black", line: { width: 3 } };
    if (at >= 0) traces.push({ x: [x[at]], y: [y[at]], mode: "markers", marker, name: "chosen", hoverinfo: "skip", showlegend: false });
  }
  // On a touch screen a swipe must scroll the page, and not zoom the chart.
  const dragmode = isTouch ? false : "zoom";
  Plotly.react(plot, traces, { ...layout, width: plot.clientWidth, dragmode, uirevision: 1 }, { displayModeBar: false });
  if (isNew && map) plot.on("plotly_click", ({ points }) => choosePoint(map, plainText(points[0].text)));
  return plot;
}

function choosePoint(map, name) {
  address.set({ [keyOf(map, "point", ".map")]: name });
  map.querySelector(".chosen-point").scrollIntoView({ block: "nearest" });
}

// Builds a map's list of points, and returns the function that shows the one in the address.
function startMap(map) {
  const signalOf = (name) => data.signals[`${map.dataset.signals}/${name}`];
  const { list, buttons, step, select } = pager((name) => choosePoint(map, name));
  const points = data.parts[map.querySelector(".chart").dataset.part].data
    .flatMap(({ x, text = [] }) => text.map((name, at) => ({ name: plainText(name), x: x[at] })))
    .filter(({ name }) => signalOf(name))
    .sort((one, other) => one.x - other.x);
  list.append(...points.map(({ name }) => new Option(name, name)));
  map.querySelector(".filters").append(element("label", {}, "points with an ECG, from left to right", list), ...buttons);
  for (const plot of all(".plot", map)) {
    Object.assign(plot, { tabIndex: 0, role: "group", ariaLabel: "A map. The left and right arrow keys choose a point." });
    plot.addEventListener("keydown", ({ key }) => key in { ArrowLeft: 0, ArrowRight: 0 } && step(key === "ArrowLeft" ? -1 : 1));
  }
  let shown = null;
  return () => {
    const name = address.get(keyOf(map, "point", ".map"));
    select(points.findIndex((point) => point.name === name));
    if (name === shown) return;
    shown = name;
    const missing = `The run kept the ECGs of the larger points only, and ${name} is not one of them.`;
    const parts = !name ? [] : [signalOf(name) ? drawSignal(signalOf(name)) : element("p", { class: "no-ecg" }, missing)];
    map.querySelector(".chosen-point").replaceChildren(...parts);
    all(".chart", map).forEach(drawChart);
  };
}
