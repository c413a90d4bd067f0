// How each service level objective did in the range.

import { get } from "./api.js";
import { button, html } from "./dom.js";
import { amount } from "./format.js";
import { buttonToLines, EVERY_LINE } from "./lines.js";
import { addFilters } from "./state.js";
import { columnHead, rowHead, table } from "./table.js";

const share = (digits) => new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: digits }).format;
const [fine, rough] = [share(3), share(0)];

export function objectives({ store, range, scope }) {
  if (!Object.keys(store.objectives).length) return null;

  function line(row) {
    const where = store.objectives[row.slo] ?? [];
    const cell = (column, format, attributes = {}) => {
      const [value, low, high] = ["", "_low", "_high"].map((bound) => row[column + bound]);
      if (value == null) return html("td", {}, "–");
      const title = low === high ? null : `${format(low)} to ${format(high)}`;
      return html("td", { title, ...attributes }, (title ? "~" : "") + format(value));
    };
    const verdict = { class: row.budget_remaining < 0 ? "worse" : "better" };
    return html(
      "tr",
      {},
      rowHead(
        Math.max(row.budget_remaining, 0),
        button(row.slo, () => addFilters(...where), { class: "value", title: "Only its requests" }),
        buttonToLines(`Lines of the objective ${row.slo}`, where.length ? where : EVERY_LINE),
      ),
      cell("good", (value) => amount("count", value)),
      html("td", {}, fine(row.target)),
      cell("attainment", fine, verdict),
      cell("budget_remaining", rough, verdict),
    );
  }

  const heads = ["Objective", "Good requests", "Target", "Attained", "Budget left"].map((name) => columnHead(name));
  return {
    title: "Objectives",
    size: "full",
    load: () => get("slo", { ...scope, dataset: null, since: range.since, until: range.until }),
    draw: (rows) => table(heads, rows.map(line)),
  };
}
