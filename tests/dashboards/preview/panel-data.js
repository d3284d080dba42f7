// What a panel shows. Grafana's own code applies the transformations, units, mappings and colours.
import * as grafana from "@grafana/data";
import { lastValueFrom } from "rxjs";
import { framesOf, runQuery } from "./datasource.js";

export const theme = grafana.createTheme({ colors: { mode: "dark" } });
export const timeZone = "utc";

const STANDARD_OPTIONS = "unit min max decimals noValue color mappings links displayName thresholds";
const CUSTOM_OPTIONS =
  "drawStyle lineWidth lineStyle showPoints axisSoftMin axisSoftMax align cellOptions width";

// Grafana's server fills these two registries. Empty, they drop every transformation and style.
grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((transformer) => ({
    id: transformer.id,
    name: transformer.id,
    transformation: async () => transformer,
  })),
);
grafana.standardFieldConfigEditorRegistry.setInit(() => [
  ...STANDARD_OPTIONS.split(" ").map((path) => fieldOption(path, false)),
  ...CUSTOM_OPTIONS.split(" ").map((path) => fieldOption(path, true)),
]);

function fieldOption(path, isCustom) {
  return {
    id: isCustom ? `custom.${path}` : path,
    name: path,
    path,
    isCustom,
    process: path === "thresholds" ? withBase : (value) => value,
    shouldApply: (field) => isCustom || field.type !== "time",
  };
}

/** JSON has null for the first threshold's minus infinity. */
function withBase(thresholds) {
  const steps = thresholds?.steps.map((step) => ({ ...step, value: step.value ?? -Infinity }));
  return thresholds && { ...thresholds, steps };
}

export async function panelData(panel, view, pixels) {
  const answers = await Promise.all(panel.targets.map((target) => runQuery(target, view, pixels)));
  const transformed = grafana.transformDataFrame(panel.transformations ?? [], framesOf(answers));
  const { defaults, overrides } = structuredClone(panel.fieldConfig);
  defaults.thresholds = withBase(defaults.thresholds);
  if (panel.type === "timeseries") defaults.custom.drawStyle ??= "line";
  const options = { fieldConfig: { defaults, overrides }, theme, timeZone, replaceVariables };
  const frames = grafana.applyFieldOverrides({ ...options, data: await lastValueFrom(transformed) });
  if (panel.type === "table") grafana.cacheFieldDisplayNames(frames);
  const { reduceOptions } = panel.options;
  const tiles =
    reduceOptions && grafana.getFieldDisplayValues({ ...options, data: frames, reduceOptions });
  return { frames, tiles, step: answers[0].step };
}

const replaceVariables = (text) => text;

/** As text: a tile's values, a table's rows, or a chart's legend. */
export function describe(panel, { frames, tiles }) {
  if (tiles) {
    const { textMode } = panel.options;
    return tiles.map(({ display }) => ({
      text: {
        name: display.title ?? "",
        value_and_name: [display.title, textOf(display)].filter(Boolean).join(": "),
      }[textMode] ?? textOf(display),
      color: colorName(display.color),
    }));
  }
  if (panel.type !== "table") return frames.map((frame) => legendOf(frame, frames));
  return frames.flatMap(({ fields, length }) =>
    Array.from({ length }, (_, row) =>
      Object.fromEntries(
        fields.map((field) => {
          const display = field.display(field.values[row]);
          const cell = { text: textOf(display), color: colorName(display.color) };
          return [field.state.displayName, cell];
        }),
      ),
    ),
  );
}

export const legendOf = (frame, frames) =>
  grafana.getFieldDisplayName(frame.fields[1], frame, frames);

const textOf = grafana.formattedValueToString;

function colorName(color) {
  const isNamed = (name) => theme.visualization.getColorByName(name) === color;
  if (color === "#808080") return "grey";
  return ["red", "orange", "green", "blue"].find(isNamed) ?? color;
}
