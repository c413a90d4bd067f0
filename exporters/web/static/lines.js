// The logged text behind a row, in a dialog. The address holds the row's filters, so that signing in leads back to it.

import { get } from "./api.js";
import { button, html, part, prose, replace } from "./dom.js";
import { describe } from "./filters.js";
import { counted, rangeName, text } from "./format.js";
import { failure } from "./panel.js";
import { go, readFilter, readState, toSearch, writeFilter } from "./state.js";

/** In place of a row's filters: all that the page's own filters let through. */
export const EVERY_LINE = "all";
const FIRST = 100;
const MOST = 1600;

const dialog = part("lines");
let shownFor = null;

dialog.addEventListener("close", () => !dialog.open && readState().lines.length && go({ lines: null }));

/** `only` has the filters of the row's panel. Of a podcast's rows, only an episode can be found among the requests. */
export function linesButton(view, dimension, value, only = []) {
  let filter = writeFilter(dimension, value);
  if (view.name === "podcast") {
    const paths = Object.hasOwn(view.episodes.paths, value) ? view.episodes.paths[value] : [value];
    if (dimension !== "episode" || !paths[0]?.startsWith("/")) return null;
    filter = writeFilter("path", [...new Set([...paths, ...paths.map(encodeURI)])]);
  }
  return buttonToLines(`Lines of ${dimension} ${view.label(dimension, value)}`, [...only, filter]);
}

export function buttonToLines(hint, filters) {
  return button("☰", () => go({ lines: filters }), { class: "action", "aria-label": hint, title: hint });
}

export function showLines(view) {
  const { lines } = readState();
  const key = lines.length ? toSearch({ page: view.key, lines }) : null;
  if (key === shownFor) return;
  shownFor = key;
  if (!key) return dialog.close();
  const dataset = view.name === "podcast" ? "access" : view.name;
  const inLogs = ({ dimension }) => view.store.datasets[dataset].dimensions.includes(dimension);
  const filters = [...view.filters.filter(inLogs), ...lines.filter((each) => each !== EVERY_LINE).map(readFilter)];
  const body = html("div", { class: "body" }, html("p", { class: "message" }, "Reading the logs…"));

  async function load(limit) {
    dialog.setAttribute("aria-busy", true);
    const contents = await get("lines", {
      ...view.scope,
      dataset,
      where: filters.map((each) => each.text),
      limit,
    }).then(
      (found) => listing(found, limit, load),
      (error) => html("div", { class: "message" }, failure(error)),
    );
    if (key !== shownFor) return;
    replace(body, contents);
    dialog.setAttribute("aria-busy", false);
  }

  const scope = [rangeName(view.range), ...filters.map((each) => describe(view, each))].join(" · ");
  const close = button("×", () => dialog.close(), { class: "icon", "aria-label": "Close" });
  const head = html("div", { class: "head" }, html("h2", {}, "Lines"), close, html("p", { class: "quiet" }, scope));
  replace(dialog, head, body);
  if (!dialog.open) dialog.showModal();
  load(FIRST);
}

function listing({ lines, notes, more }, limit, load) {
  const event = (line) => html("li", {}, line.replace(/[^\n\t]+/g, text));
  return [
    notes.map((note) => html("p", { class: "note" }, prose(text(note)))),
    lines.length ? html("ol", {}, lines.map(event)) : html("p", { class: "message" }, "No line matches."),
    html(
      "div",
      { class: "more" },
      lines.length > 0 && `${more ? "The first " : ""}${counted(lines.length, "event")}, oldest first.`,
      more && (limit < MOST ? button("More", () => load(limit * 4)) : prose("`logsketch lines --limit 0` prints all.")),
    ),
  ];
}
