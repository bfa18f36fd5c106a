// Draws a dashboard with the components that Grafana's panels are made of.
import {
  ThemeContext,
  cacheFieldDisplayNames,
  createTheme,
  dateTime,
  getFieldDisplayValues,
} from "@grafana/data";
import { BigValue, GlobalStyles, PanelChrome, Table, TimeSeries } from "@grafana/ui";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";

import { framesOf } from "./frames.js";

const ROW_HEIGHT = 38;
const GAP = 8;
const theme = createTheme({ colors: { mode: "light" } });

function Graph({ panel, frames, ...size }) {
  const range = { from: dateTime(1000 * panel.start), to: dateTime(1000 * panel.end) };
  return (
    <TimeSeries
      frames={frames}
      timeRange={{ ...range, raw: range }}
      timeZone="utc"
      legend={{ calcs: [], ...panel.options.legend }}
      {...size}
    />
  );
}

function Stat({ panel, frames, ...size }) {
  const { reduceOptions, colorMode, graphMode, textMode } = panel.options;
  const { fieldConfig } = panel;
  const replaceVariables = (text) => text;
  const [{ display }] = getFieldDisplayValues({
    data: frames,
    ...{ fieldConfig, reduceOptions, replaceVariables, theme },
  });
  return <BigValue value={display} {...{ colorMode, graphMode, textMode, theme }} {...size} />;
}

function Rows({ panel, frames, ...size }) {
  if (frames.length > 1) throw new Error(`The queries of "${panel.title}" did not merge`);
  cacheFieldDisplayNames(frames);
  const { fieldConfig, options } = panel;
  return <Table data={frames[0]} initialSortBy={options.sortBy} fieldConfig={fieldConfig} {...size} />;
}

const KINDS = { timeseries: Graph, stat: Stat, table: Rows };

function Panel({ panel, frames }) {
  const { x, y, w, h } = panel.gridPos;
  const column = (window.innerWidth - GAP) / 24;
  const place = { position: "absolute", left: GAP + x * column, top: GAP + y * ROW_HEIGHT };
  if (panel.type === "row") return <h4 style={place}>{panel.title}</h4>;
  const Kind = KINDS[panel.type];
  return (
    <div style={place} data-title={panel.title} data-kind={panel.type}>
      <PanelChrome
        title={panel.title}
        width={w * column - GAP}
        height={h * ROW_HEIGHT - GAP}
        padding={panel.type === "timeseries" ? "md" : "none"}
      >
        {(width, height) =>
          frames.some(({ length }) => length) ? (
            <Kind {...{ panel, frames, width, height }} />
          ) : (
            <p style={{ textAlign: "center" }}>{panel.fieldConfig.defaults.noValue ?? "No data"}</p>
          )
        }
      </PanelChrome>
    </div>
  );
}

window.draw = async (panels) => {
  const frames = await Promise.all(panels.map((one) => one.targets && framesOf(one, theme)));
  const rows = Math.max(...panels.map(({ gridPos }) => gridPos.y + gridPos.h));
  flushSync(() =>
    createRoot(document.querySelector("main")).render(
      <ThemeContext.Provider value={theme}>
        <GlobalStyles />
        <div style={{ height: rows * ROW_HEIGHT + GAP }}>
          {panels.map((panel, place) => (
            <Panel key={panel.id} panel={panel} frames={frames[place]} />
          ))}
        </div>
      </ThemeContext.Provider>,
    ),
  );
  // Graphs are painted once their legends have been measured.
  for (let frame = 0; frame < 10; frame++) await new Promise(requestAnimationFrame);
};
