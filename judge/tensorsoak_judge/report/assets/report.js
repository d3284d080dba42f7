const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags and entities in every label.
const asText = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

// A date is written as Plotly writes an axis's range, so that the two compare as text.
function place(chart, x) {
  if (x === null || chart.time.kind !== "date") return x;
  return new Date(x * 1000).toISOString().replace("T", " ").replace("Z", "");
}

function shortened(name, most) {
  const letters = [...name];
  if (letters.length <= most) return name;
  return `${letters.slice(0, most / 3).join("")}…${letters.slice((-2 * most) / 3).join("")}`;
}

function traces(chart, view) {
  // A hover label must leave room for its value, on either side of the pointer.
  const letters = Math.max(12, Math.floor(view.width / 14) - 12);
  return chart.lines.flatMap((line, index) => {
    const color = colour(`line-${index}`);
    const visible = view.shown[index];
    const drawn = {
      x: line.x.map((x) => place(chart, x)),
      y: line.y,
      visible,
      name: asText(shortened(line.name, letters)),
      hovertemplate: `%{y:,${chart.unit ? ".6" : ".10"}~r} ${chart.unit}`,
      mode: line.x.length < 20 ? "lines+markers" : "lines",
      line: { color, width: line.width, dash: line.dash },
    };
    if (!line.onset) return [drawn];
    const marker = { size: 9, color: colour("card"), line: { color, width: 2 } };
    const [x, y] = line.onset;
    return [drawn, { x: [place(chart, x)], y: [y], visible, mode: "markers", hoverinfo: "skip", marker }];
  });
}

// The range of what is in view, with room above it for the labels.
function heights(chart, view) {
  const [from, to] = view.zoom ?? [];
  const isInView = (x) => !view.zoom || (place(chart, x) >= from && place(chart, x) <= to);
  const lines = chart.lines.filter((_, index) => view.shown[index]);
  const inView = lines.flatMap((line) => line.y.filter((y, i) => y !== null && isInView(line.x[i])));
  const values = inView.length ? inView : lines.flatMap((line) => line.y.filter((y) => y !== null));
  if (view.fromZero || !values.length) values.push(0);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const span = high - low || Math.abs(high) / 100 || 1;
  return [low - 0.04 * span, low + 1.16 * span];
}

function timeAxis(chart, view) {
  const { kind, unit, range } = chart.time;
  const titles = { date: unit, row: "row", elapsed: "time since the first sample" };
  const formats = {
    date: { type: "date", nticks: Math.ceil(view.width / 110), hoverformat: `%Y-%m-%d %H:%M:%S ${unit}` },
    row: { tickformat: ",~f", hoverformat: ",d" },
    elapsed: { ticksuffix: ` ${unit}`, hoverformat: ",.2~f" },
  };
  return {
    ...formats[kind],
    tickangle: 0,
    range: view.zoom ?? range.map((x) => place(chart, x)),
    title: { text: titles[kind], standoff: 6, font: { size: 12 } },
  };
}

function marks(chart) {
  const label = { yref: "paper", y: 1, showarrow: false };
  const [start, end] = chart.time.range;
  const actions = chart.actions.map((action, index) => ({
    ...label,
    x: place(chart, action.x),
    text: ` ${index + 1} `,
    hovertext: asText(action.label),
    yanchor: "bottom",
    bgcolor: colour("soft"),
    font: { color: colour("card"), size: 11 },
  }));
  const events = chart.events.map((event, index) => ({
    ...label,
    x: place(chart, event.x),
    text: asText(event.label),
    xanchor: event.x - start > (end - start) * 0.3 ? "right" : "left",
    yanchor: "top",
    yshift: -18 * index,
    borderpad: 3,
    font: { color: colour("bad") },
  }));
  const rule = (mark, color, dash) => {
    const x = place(chart, mark.x);
    const line = { color, dash, width: 1 };
    return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line };
  };
  // Its outline keeps a stretch of seconds visible on an axis of days.
  const band = ([from, to]) => {
    const [x0, x1, color] = [place(chart, from), place(chart, to), colour("line-2")];
    const look = { fillcolor: color, line: { color, width: 3 }, opacity: 0.3, layer: "below" };
    return { type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, ...look };
  };
  return {
    annotations: [...actions, ...events],
    shapes: [
      ...chart.measured.map(band),
      ...chart.actions.map((action) => rule(action, colour("soft"), "dot")),
      ...chart.events.map((event) => rule(event, colour("bad"), "dash")),
    ],
  };
}

function layout(chart, view) {
  const axis = { gridcolor: colour("rule"), zeroline: false, automargin: true };
  return {
    ...marks(chart),
    width: view.width,
    margin: { l: 44, r: 10, t: 24, b: 40 },
    font: { family: "system-ui, sans-serif", size: 12, color: colour("soft") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    showlegend: false,
    // A swipe must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    hovermode: "x unified",
    hoverlabel: { namelength: -1, bordercolor: colour("rule"), font: { color: colour("ink") } },
    xaxis: { ...axis, ...timeAxis(chart, view) },
    yaxis: { ...axis, fixedrange: true, range: heights(chart, view), separatethousands: true, minexponent: 6 },
  };
}

async function show(figure) {
  const chart = JSON.parse(figure.querySelector("script").textContent);
  const box = figure.querySelector(".chart");
  const fromZero = figure.querySelector("input");
  const names = [...figure.querySelectorAll(".legend button")];
  let zoom = null;

  function draw() {
    const shown = names.map((name) => name.ariaPressed === "true");
    const view = { zoom, shown, fromZero: fromZero.checked, width: box.clientWidth };
    const config = { displayModeBar: false, doubleClick: false, showTips: false };
    return Plotly.react(box, traces(chart, view), layout(chart, view), config);
  }

  await draw();
  box.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change || "xaxis.range" in change)) return;
    zoom = [...box.layout.xaxis.range];
    fromZero.checked = false;
    draw();
  });
  box.on("plotly_doubleclick", () => {
    zoom = null;
    fromZero.checked = chart.fromZero;
    draw();
  });
  fromZero.addEventListener("change", draw);
  for (const name of names) {
    name.addEventListener("click", () => {
      name.ariaPressed = String(name.ariaPressed !== "true");
      draw();
    });
  }
  new ResizeObserver(() => box.clientWidth === box.layout.width || draw()).observe(box);
  for (const query of ["screen and (prefers-color-scheme: dark)", "print"]) {
    matchMedia(query).addEventListener("change", draw);
  }
}

// One at a time, so that the first screen can be read while a fleet's charts are drawn.
(async () => {
  for (const figure of document.querySelectorAll(".figure")) {
    await show(figure);
    await new Promise((resume) => setTimeout(resume));
  }
})();
