// From Prometheus's answers to the data that a panel draws. A Grafana server does the first half.
import {
  FieldConfigOptionsRegistry,
  FieldType,
  applyFieldOverrides,
  applyNullInsertThreshold,
  createDataFrame,
  identityOverrideProcessor,
  standardTransformers,
  standardTransformersRegistry,
  transformDataFrame,
} from "@grafana/data";

const STANDARD = "displayName unit min max decimals color noValue links mappings thresholds";
const CUSTOM =
  "drawStyle lineWidth lineStyle fillOpacity fillBelowTo showPoints stacking width minWidth inspect";

standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(standardTransformers))].map((one) => ({ ...one, transformation: one })),
);

const option = (path, isCustom) => ({
  id: isCustom ? `custom.${path}` : path,
  name: path,
  path,
  isCustom,
  process: identityOverrideProcessor,
  shouldApply: () => true,
});
const OPTIONS = new FieldConfigOptionsRegistry(() => [
  ...STANDARD.split(" ").map((path) => option(path, false)),
  ...CUSTOM.split(" ").map((path) => option(path, true)),
]);

const times = (points, config = {}) => ({
  name: "Time",
  type: FieldType.time,
  config,
  values: points.map(([seconds]) => 1000 * seconds),
});
const numbers = (name, points, config = {}) => ({
  name,
  type: FieldType.number,
  config,
  values: points.map(([, text]) => Number(text.replace("Inf", "Infinity"))),
});

function lines({ refId, legendFormat }, results, step) {
  return results.map(({ metric, values, value }) => {
    const points = values ?? [value];
    const name = legendFormat.replace(/{{(\w+)}}/g, (_, label) => metric[label] ?? "");
    const fields = [
      times(points, { interval: 1000 * step }), // so that a missing point is a gap
      { ...numbers("Value", points, { displayNameFromDS: name }), labels: metric },
    ];
    return applyNullInsertThreshold({ frame: createDataFrame({ refId, fields }) });
  });
}

function table({ refId }, results) {
  const points = results.map(({ value }) => value);
  const labels = [...new Set(results.flatMap(({ metric }) => Object.keys(metric)))].sort();
  const texts = labels.map((name) => ({
    name,
    type: FieldType.string,
    values: results.map(({ metric }) => metric[name] ?? ""),
  }));
  const fields = [times(points), ...texts, numbers(`Value #${refId}`, points)];
  return [createDataFrame({ refId, fields })];
}

export async function framesOf(panel, theme) {
  const { targets, answers, step, transformations = [], fieldConfig } = panel;
  for (const { id } of fieldConfig.overrides.flatMap(({ properties }) => properties)) {
    OPTIONS.get(id); // throws, where Grafana would pass over a misspelt option
  }
  const raw = targets.flatMap((target) =>
    (target.format === "table" ? table : lines)(target, answers[target.legendFormat], step),
  );
  const data = await new Promise((next, error) =>
    transformDataFrame(transformations, raw).subscribe({ next, error }),
  );
  const replaceVariables = (text) => text;
  return applyFieldOverrides({ data, fieldConfig, fieldConfigRegistry: OPTIONS, replaceVariables, theme });
}
