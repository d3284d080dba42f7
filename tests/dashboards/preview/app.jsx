// Draws a dashboard with Grafana's components. The heading, grid and timeline are imitations.
import "@fontsource/inter/latin-400.css";
import "@fontsource/inter/latin-500.css";
import "uplot/dist/uPlot.min.css";
import { dateTime, dateTimeFormat, getDisplayValueAlignmentFactors } from "@grafana/data";
import { ThemeContext } from "@grafana/data";
import { BigValue, GlobalStyles, PanelChrome, TimeSeries, VizRepeater } from "@grafana/ui";
import { TableNG } from "@grafana/ui/unstable";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { runQuery } from "./datasource.js";
import { describe, legendOf, panelData, theme, timeZone } from "./panel-data.js";

const [MARGIN, GAP, ROW, HEADING] = [16, 8, 38, 44];
const BODIES = { stat: Tiles, table: Table, timeseries: Chart, "state-timeline": Timeline };

/** What the panels of these types show, and where the annotations fall. Draws them if asked. */
window.showDashboard = async ({ board, view, types, draw }) => {
  const [from, to] = [view.start, view.end].map((seconds) => dateTime(seconds * 1000));
  view.range = { from, to, raw: { from, to } };
  const panels = await Promise.all(
    board.panels
      .filter(({ type }) => types?.includes(type) ?? true)
      .map(async (panel) => {
        const box = boxOf(panel.gridPos);
        return { panel, box, data: await panelData(panel, view, box.width) };
      }),
  );
  const marks = types ? [] : await marksOf(board, view);
  if (draw) await render(<Dashboard {...{ board, view, panels, marks }} />);
  const shown = panels.map(({ panel, data }) => [panel.title, describe(panel, data)]);
  return { ...Object.fromEntries(shown), marks };
};

function boxOf({ x, y, w, h }) {
  const column = (window.innerWidth - 2 * MARGIN + GAP) / 24;
  const [width, height] = [Math.floor(w * column - GAP), h * ROW - GAP];
  return { left: MARGIN + x * column, top: HEADING + y * ROW, width, height };
}

async function marksOf(board, view) {
  const queries = (board.annotations.list ?? []).map((each) => runQuery(each, view, innerWidth));
  return (await Promise.all(queries)).flatMap(({ target, series }) =>
    series.flatMap(({ times, values }) =>
      times
        .filter((_, index) => values[index] !== 0)
        .map((time) => ({ name: target.name, color: target.iconColor, time })),
    ),
  );
}

async function render(element) {
  await Promise.all([400, 500].map((weight) => document.fonts.load(`${weight} 14px Inter`)));
  flushSync(() => createRoot(document.getElementById("root")).render(element));
}

function Dashboard({ board, view, panels, marks }) {
  const height = Math.max(...panels.map(({ box }) => box.top + box.height)) + MARGIN;
  const times = [view.range.from, view.range.to].map((time) => dateTimeFormat(time, { timeZone }));
  const chosen = board.templating.list
    .filter(({ name }) => name in view.variables)
    .map(({ name, label }) => `${label}: ${view.variables[name].replace(/^\.\+$/, "All")}`);
  return (
    <ThemeContext.Provider value={theme}>
      <GlobalStyles />
      <div style={{ position: "relative", height }}>
        <div style={{ display: "flex", gap: 32, padding: `12px ${MARGIN}px` }}>
          {[board.title, ...chosen, `${times.join(" to ")} UTC`].map((text) => (
            <span key={text}>{text}</span>
          ))}
        </div>
        {panels.map((each) => (
          <Panel key={each.panel.id} {...each} range={view.range} marks={marks} />
        ))}
      </div>
    </ThemeContext.Provider>
  );
}

function Panel({ panel, box, data, ...rest }) {
  const Body = data.tiles || data.frames.length ? BODIES[panel.type] : NoData;
  return (
    <div style={{ position: "absolute", left: box.left, top: box.top }}>
      <PanelChrome
        title={panel.title}
        description={panel.description}
        width={box.width}
        height={box.height}
        padding={["stat", "table"].includes(panel.type) ? "none" : "md"}
      >
        {(width, height) => <Body {...{ panel, width, height, ...data, ...rest }} />}
      </PanelChrome>
    </div>
  );
}

function NoData({ panel, height }) {
  return (
    <div style={{ height, display: "grid", placeItems: "center", opacity: 0.65, fontSize: 18 }}>
      {panel.fieldConfig.defaults.noValue ?? "No data"}
    </div>
  );
}

function Tiles({ panel, width, height, frames, tiles }) {
  return (
    <VizRepeater
      {...{ width, height, source: frames, renderCounter: 0, itemSpacing: 3, autoGrid: true }}
      orientation={panel.options.orientation}
      getValues={() => tiles}
      getAlignmentFactors={getDisplayValueAlignmentFactors}
      renderValue={(tile) => (
        <BigValue {...panel.options} {...tile} theme={theme} value={tile.value.display} />
      )}
    />
  );
}

function Table({ panel, width, height, frames, range }) {
  const { cellHeight } = panel.options;
  return <TableNG {...{ width, height, cellHeight }} data={frames[0]} timeRange={range} />;
}

function Chart({ panel, width, height, frames, range, marks }) {
  const drawMarks = ({ ctx, bbox, valToPos }) => {
    for (const { time, color } of marks) {
      const x = valToPos(time, "x", true);
      ctx.save();
      Object.assign(ctx, { strokeStyle: theme.visualization.getColorByName(color), lineWidth: 2 });
      ctx.setLineDash([5, 5]);
      ctx.stroke(new Path2D(`M ${x} ${bbox.top} v ${bbox.height}`));
      ctx.restore();
    }
  };
  const { options } = panel;
  return (
    <TimeSeries
      {...{ frames, width, height, timeZone, options }}
      structureRev={1}
      timeRange={range}
      legend={options.legend}
    >
      {(plot) => void plot.addHook("draw", drawMarks)}
    </TimeSeries>
  );
}

/** Grafana's own state timeline is a part of its server. */
function Timeline({ width, height, frames, range, step }) {
  const [legends, row] = [380, height / frames.length];
  const x = (time) => legends + ((width - legends) * (time - range.from)) / (range.to - range.from);
  const bar = x(step * 1000) - x(0) + 0.5;
  return (
    <svg width={width} height={height}>
      {frames.map((frame, index) => {
        const [times, states] = frame.fields;
        return (
          <g key={index} transform={`translate(0 ${index * row})`}>
            <text x={legends - GAP} y={row / 2 + 4} textAnchor="end" fontSize={12} fill="#ccd">
              {legendOf(frame, frames)}
            </text>
            {times.values.map((time, at) => {
              const fill = states.display(states.values[at]).color;
              return <rect key={at} x={x(time)} width={bar} height={0.8 * row} fill={fill} />;
            })}
          </g>
        );
      })}
    </svg>
  );
}
