// Stands in for Grafana's Prometheus data source: steps, variables and data frames.
import { createDataFrame, rangeUtil } from "@grafana/data";

/** Runs a panel's or an annotation's query, for something `pixels` wide. */
export async function runQuery(target, view, pixels) {
  const { start, end, timeInterval } = view;
  const minimum = target.step ?? `${timeInterval}s`;
  const step = rangeUtil.calculateInterval(view.range, pixels, minimum).intervalMs / 1000;
  const variables = {
    ...view.variables,
    __interval: `${step}s`,
    __rate_interval: `${Math.max(step + timeInterval, 4 * timeInterval)}s`,
  };
  const query = target.expr.replace(/\$(\w+)/g, (text, name) => variables[name] ?? text);
  const aligned = (time) => Math.floor(time / step) * step;
  const answer = await (target.instant
    ? window.askPrometheus("query", { query, time: end })
    : window.askPrometheus("query_range", { query, start: aligned(start), end: aligned(end), step }));
  if (answer.status !== "success") throw new Error(`${answer.error}: ${query}`);
  const series = answer.data.result.map(({ metric, value, values }) => ({
    labels: metric,
    times: (values ?? [value]).map(([time]) => time * 1000),
    values: (values ?? [value]).map(([, text]) => Number(text.replace("Inf", "Infinity"))),
  }));
  return { target, step, series };
}

/** The data frames of one panel's answers. */
export function framesOf(answers) {
  const answered = answers.filter(({ series }) => series.length);
  return answered.flatMap(({ target, step, series }) =>
    target.format === "table"
      ? tableFrame(target, series, answered.length > 1 ? `Value #${target.refId}` : "Value")
      : series.map((one) => seriesFrame(target, one, step)),
  );
}

function tableFrame({ refId }, series, valueName) {
  const names = [...new Set(series.flatMap(({ labels }) => Object.keys(labels)))].sort();
  const field = (name, type, read) => ({ name, type, values: series.map(read) });
  const fields = [
    field("Time", "time", ({ times }) => times[0]),
    ...names.map((name) => field(name, "string", ({ labels }) => labels[name] ?? "")),
    field(valueName, "number", ({ values }) => values[0]),
  ];
  return createDataFrame({ refId, fields });
}

function seriesFrame({ refId, legendFormat }, { labels, times, values }, step) {
  const legend = legendFormat.replace(/{{(\w+)}}/g, (_, name) => labels[name] ?? "");
  const config = legendFormat === "__auto" ? {} : { displayNameFromDS: legend };
  const fields = [
    { name: "Time", type: "time", config: { interval: step * 1000 }, values: times },
    { name: labels.__name__ ?? "Value", type: "number", labels, config, values },
  ];
  return createDataFrame({ refId, fields });
}
