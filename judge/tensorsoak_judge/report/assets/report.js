const SOFT = "#5b6675";
const ALARM = "#b3261e";

// Plotly reads tags and entities in every label.
const asText = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function traces(chart) {
  const lines = chart.lines.map((line) => ({
    x: line.x,
    y: line.y,
    name: asText(line.name.length > 80 ? `${line.name.slice(0, 80)}…` : line.name),
    mode: line.x.length < 20 ? "lines+markers" : "lines",
    line: { color: line.colour, width: line.width, dash: line.dash },
  }));
  const onsets = chart.lines.filter((line) => line.onset).map((line) => ({
    x: [line.onset[0]],
    y: [line.onset[1]],
    mode: "markers",
    hoverinfo: "skip",
    marker: { size: 9, color: "white", line: { color: line.colour, width: 2 } },
  }));
  return [...lines, ...onsets];
}

function rule(x, color, dash) {
  const line = { color, dash, width: 1 };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line };
}

// From zero, so that noise looks as small as it is, with room for a line that lies on zero.
function heights(chart) {
  const values = chart.lines.flatMap((line) => line.y);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const span = high - low || 1;
  return [low - 0.04 * span, low + 1.16 * span];
}

function layout(chart) {
  const label = { yref: "paper", y: 1, showarrow: false };
  const actions = chart.actions.map((action, index) => ({
    ...label,
    x: action.x,
    text: ` ${index + 1} `,
    hovertext: asText(action.label),
    yanchor: "bottom",
    bgcolor: SOFT,
    font: { color: "white", size: 11 },
  }));
  const events = chart.events.map((event, index) => ({
    ...label,
    x: event.x,
    text: event.label,
    xanchor: event.x > chart.end * 0.3 ? "right" : "left",
    yanchor: "top",
    yshift: -18 * index,
    borderpad: 3,
    bgcolor: "rgba(255, 255, 255, 0.8)",
    font: { color: ALARM },
  }));
  const axis = { gridcolor: "#edf0f4", zeroline: false, automargin: true };
  const end = chart.end || 1;
  return {
    margin: { l: 52, r: 10, t: 24, b: 40 },
    font: { family: "system-ui, sans-serif", size: 12, color: SOFT },
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { namelength: -1 },
    xaxis: { ...axis, range: [0, end * 1.01], title: { text: chart.timeUnit, standoff: 6 } },
    yaxis: { ...axis, fixedrange: true, range: heights(chart), hoverformat: ",.7~r" },
    shapes: [
      ...chart.actions.map((action) => rule(action.x, SOFT, "dot")),
      ...chart.events.map((event) => rule(event.x, ALARM, "dash")),
    ],
    annotations: [...actions, ...events],
  };
}

const boxes = document.querySelectorAll(".chart");
JSON.parse(document.getElementById("charts").textContent).forEach((chart, index) => {
  const config = { displayModeBar: false, responsive: true, doubleClick: "reset" };
  Plotly.newPlot(boxes[index], traces(chart), layout(chart), config);
});
