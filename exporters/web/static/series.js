// Figures over time. A click on a period opens it in finer steps, down to minutes, and a drag opens several.

import { interactive, legend, plot } from "./chart.js";
import { select, svg } from "./dom.js";
import { amount, bounds, figure, interval, offset, periodName, periodTick, rangeName, text, title } from "./format.js";
import { NOTHING } from "./panel.js";
import { addFilters, go, goToRange, writeFilter } from "./state.js";
import { withBounds } from "./view.js";

const HEIGHT = 176;
const TICK_WIDTH = 62;
const STRIDES = {
  minute: [1, 2, 5, 10, 15, 30, 60, 120, 240],
  hour: [1, 2, 3, 6, 12, 24, 48, 96, 168, 336],
  day: [1, 2, 7, 14, 28, 56, 112, 224],
};
const PERCENTILES = { duration_p50: "teal", duration_p90: "blue", duration_p99: "violet" };

/** Every figure that the charts and the headline draw over time, so that one answer serves them all. */
export function overTime({ dataset, range }) {
  const timed = dataset.measures.length ? [...Object.keys(PERCENTILES), "bytes"] : [];
  return { by: range.step, columns: withBounds(dataset.count, dataset.distinct, ...timed) };
}

/** For each period of the range, the row that it has among `rows`, if any. */
export function byPeriod({ step, periods }, rows) {
  const found = new Map(rows.map((row) => [row.key[step], row]));
  return periods.map(({ label }) => found.get(label));
}

/** The question behind the failures' chart, which the headline shares. */
export const failuresOverTime = ({ dataset, range }, errors) => ({
  by: range.step,
  only: [errors.where],
  columns: withBounds(dataset.count),
});

/** Bars of the count, split by a dimension if one is given, with a colour for each of its values. */
export const counts = (size, split, colours) => (view) => {
  const { range, dataset } = view;
  const question = { by: range.step, pivot: split, columns: withBounds(dataset.count) };
  const steps = range.steps.map((step) => [step, `by ${step}`]);
  const controls = select("Step", steps, range.step, (step) => go({ step }));
  return { size, controls, ...barChart(view, title(dataset.count), question, { colours }) };
};

/** Failures have a chart of their own, since beside all else even a bad hour's are hard to see. */
export const failures = (size, errors) => (view) => {
  const none = `No ${errors.title.toLowerCase()} in this range.`;
  return { size, ...barChart(view, errors.title, failuresOverTime(view, errors), { colour: "red", none }) };
};

function barChart(view, heading, question, { colours, colour = "blue", none = NOTHING }) {
  const {
    range,
    dataset: { count },
  } = view;
  const stacked = question.pivot;

  function draw(found, width) {
    if (!found.rows.length) return none;
    const totals = byPeriod(range, stacked ? found.row_totals : found.rows);
    const layers = stacked ? layersOf(view, found.rows, stacked, colours) : [{ colour, rows: totals }];
    const most = Math.max(...totals.map((row) => (row ? bounds(row, count)[1] : 0)));
    const area = plot({ width, height: HEIGHT, count: totals.length, most, column: count });
    const bars = range.periods.flatMap(({ partial }, index) => {
      let level = 0;
      const stack = layers
        .filter(({ rows }) => rows[index])
        .map(({ colour, rows }) => {
          const from = level;
          level += rows[index].figures[count];
          return area.bar(index, from, level, { class: `bar ${colour}${partial ? " partial" : ""}` });
        });
      const high = totals[index] ? bounds(totals[index], count)[1] : 0;
      return high > level ? [...stack, area.bar(index, level, high, { class: `band ${colour}` })] : stack;
    });
    const line = ({ name, colour, rows }, index) => ({ name, colour, value: figure(rows[index], count) });
    const lines = (index) => [
      ...layers
        .filter(({ name, rows }) => name && rows[index])
        .map((layer) => line(layer, index))
        .reverse(),
      {
        name: heading,
        value: totals[index] ? figure(totals[index], count) : "0",
        note: interval(totals[index], count),
      },
    ];
    return [timeChart(view, heading, width, area, bars, lines), stacked && legend(layers)];
  }

  return { title: heading, csv: { ...question, columns: count }, load: () => view.ask(question), draw };
}

function layersOf({ range }, rows, split, colours) {
  const values = new Set(rows.map((row) => row.key[split]));
  const ordered = new Set([...Object.keys(colours).filter((value) => values.has(value)), ...values]);
  return [...ordered].map((value) => ({
    name: text(value),
    choose: () => addFilters(writeFilter(split, value)),
    colour: Object.hasOwn(colours, value) ? colours[value] : "grey",
    rows: byPeriod(
      range,
      rows.filter((row) => row.key[split] === value),
    ),
  }));
}

export const visitors = (size) => (view) => {
  const { distinct } = view.dataset;
  const series = [{ column: distinct, name: title(distinct), colour: "blue", counted: true }];
  return lineChart(view, size, title(distinct), series, async () => "These logs have no client address.");
};

export const latency = (size) => (view) => {
  const series = Object.entries(PERCENTILES).map(([column, colour]) => ({ column, colour, name: title(column) }));
  return lineChart(view, size, "Latency", series, () => whyUntimed(view));
};

/** Durations need two changes, and the advice ends when any have arrived. */
async function whyUntimed(view) {
  const { rows } = await view.ask({ since: null, until: null, where: [], columns: "duration_max" });
  if (rows[0]?.figures.duration_max != null)
    return "What matches has no durations, though other requests do. If its lines have them, `logsketch rebuild` reads them again.";
  return (
    "No durations are read from these logs. The server must log `%D` (Apache) or `$request_time` (nginx), and the " +
    "source’s `format` must have it too. `logsketch check` says which of the two is missing."
  );
}

/** Lines, each in the band that its true values lie in. `whyNone` gives a sentence for events without the figure. */
function lineChart(view, size, heading, series, whyNone) {
  const { range } = view;
  const [{ column: first }] = series;

  async function load() {
    const found = await view.ask(overTime(view));
    const recorded = found.rows.filter((row) => row.figures[first] != null);
    return recorded.length ? recorded : found.rows.length ? whyNone() : NOTHING;
  }

  function draw(found, width) {
    if (typeof found === "string") return found;
    const rows = byPeriod(range, found);
    const extremes = series.flatMap(({ column }) => rows.filter(Boolean).flatMap((row) => bounds(row, column)));
    const least = series[0].counted ? 0 : Math.min(...extremes.filter(Boolean));
    const area = plot({ width, height: HEIGHT, count: rows.length, most: Math.max(...extremes), least, column: first });
    const lines = (index) =>
      series.toReversed().map(({ column, name, colour, counted }) => {
        const row = rows[index];
        return {
          name,
          colour,
          value: row || !counted ? figure(row, column) : amount(column, 0),
          note: interval(row, column),
        };
      });
    const shapes = series.map((each) => curve(area, range, rows, each));
    const banded = rows.some((row) => row?.estimated.includes(first));
    const key = [
      ...series,
      ...(banded ? [{ name: series[0].counted ? "95% interval" : "error bound", colour: "blue faint" }] : []),
    ];
    return [timeChart(view, heading, width, area, shapes, lines), legend(key)];
  }

  const csv = { by: range.step, columns: withBounds(...series.map(({ column }) => column)) };
  return { title: heading, size, csv, load, draw };
}

/** Where there are no events a count is zero, but a percentile is unknown, so its line breaks. */
function curve({ x, y }, { periods }, rows, { column, colour, counted }) {
  const runs = [[]];
  for (let index = rows.findIndex(Boolean); index <= rows.findLastIndex(Boolean); index += 1) {
    const row = rows[index];
    const [low, high] = row ? bounds(row, column) : [0, 0];
    if (row || counted) runs.at(-1).push({ index, value: row?.figures[column] ?? 0, low, high });
    else runs.push([]);
  }
  const points = (run, name) => run.map((point) => `${x(point.index + 0.5)},${y(point[name])}`).join(" ");
  const floor = (run) => [run.at(-1), run[0]].map(({ index }) => ({ index, value: 0 }));
  const shapes = runs
    .filter((run) => run.length)
    .map((run) => {
      // A period that is cut short has too low a count, so only dashes lead to it.
      const whole = counted ? run.filter(({ index }) => !periods[index].partial) : run;
      return [
        counted && svg("polygon", { class: "under", points: points([...run, ...floor(run)], "value") }),
        svg("polygon", { class: "band", points: `${points(run, "high")} ${points(run.toReversed(), "low")}` }),
        whole.length < run.length && svg("polyline", { class: "line partial", points: points(run, "value") }),
        svg("polyline", { class: "line", points: points(whole, "value") }),
        run.length === 1 && svg("circle", { class: "bar", cx: x(run[0].index + 0.5), cy: y(run[0].value), r: 2.5 }),
      ];
    });
  return svg("g", { class: colour }, shapes);
}

function timeChart({ range }, label, width, area, shapes, lines) {
  const { step, periods } = range;
  const targets = periods.map((period, index) => ({
    box: area.box(index),
    heading:
      periodName(step, period.label) +
      (period.repeated ? offset(period.label) : "") +
      (period.partial ? " (in part)" : ""),
    lines: lines(index),
    open: () => goToRange(period),
  }));
  const span = (first, last) => {
    const [from, to] = [periods[first], periods[last]];
    const ends = { since: from.since, until: to.until, repeated: from.repeated || to.repeated };
    const box = { ...area.box(first), width: area.slot * (last - first + 1) };
    return { box, heading: rangeName(ends), lines: [], open: () => goToRange(ends) };
  };
  const ticks = tickPlaces(range, area.slot).map((index) =>
    area.tick(index + 0.5, periodTick(step, periods[index].label)),
  );
  return interactive({
    label: `${label} by ${step}`,
    width,
    height: HEIGHT,
    shapes: [area.grid, shapes, ticks],
    targets,
    span,
  });
}

/** The periods to name on the axis: as many as fit, and among hours and minutes those that divide the day evenly. */
function tickPlaces({ step, periods }, slot) {
  const least = Math.ceil(TICK_WIDTH / slot);
  const stride = STRIDES[step]?.find((each) => each >= least) ?? least;
  const places = [...periods.keys()];
  const perDay = { hour: 24, minute: 1440 }[step];
  if (!perDay) return places.filter((index) => index % stride === 0);
  const ofDay = ({ label }) => ((label.slice(11, 13) * 60 + Number(label.slice(14, 16))) * perDay) / 1440;
  const round = places.filter((index) => ofDay(periods[index]) % Math.min(stride, perDay) === 0);
  return round.filter((_, order) => order % Math.ceil(stride / perDay) === 0);
}
