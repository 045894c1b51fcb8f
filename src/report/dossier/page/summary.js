// The figures and the findings.

/** @type {Record<string, string>} */
const MOMENTS = { operation: "!", fault: "~", belief: "≠", loop: "↻", alarm: "★", violation: "★", witness: "★", end: "★" };
const MOST_CARDS = 30;
const MOST_NOTES = 6;
const MOST_MOMENTS = 16;

/** @param {Summary} summary */
function figures(summary) {
  const tile = (/** @type {Summary["figures"][number]} */ [number, what, verdict]) => {
    const sign = verdict && number !== "0" && badge(verdict, "");
    return html("li", {}, html("strong", {}, sign, number), what);
  };
  return html("ul", { class: "figures" }, summary.figures.map(tile));
}

/** @param {Check["timeline"]} moments */
function timeline(moments) {
  const row = (/** @type {Check["timeline"][number]} */ { seconds, kind, text }, /** @type {number} */ at) => {
    const when = seconds !== moments[at - 1]?.seconds && time(seconds);
    return html("tr", { class: kind }, html("td", {}, when), html("td", {}, MOMENTS[kind]), html("td", {}, text));
  };
  return html("table", { class: "timeline" }, moments.map(row));
}

/** @param {Check} check @param {(run: number) => void} show */
function card({ title, grade, details, timeline: moments, run }, show) {
  const chief = moments.length > MOST_MOMENTS ? moments.filter(({ kind }) => MOMENTS[kind]).slice(-MOST_MOMENTS) : moments;
  const link = run !== null && html("button", { onclick: () => show(run) }, `Show run ${run}`);
  return html(
    "article",
    { class: `card ${grade}` },
    html("header", {}, badge(grade, grade === "failed" ? "new" : grade), html("h3", {}, title), link),
    chief.length > 0 && timeline(chief),
    chief.length < moments.length && folded(`All ${moments.length} lines`, () => timeline(moments)),
    html("dl", {}, details.flatMap(([label, text]) => [html("dt", {}, label), html("dd", { class: label }, text)])),
  );
}

/** @param {Summary} summary @param {(run: number) => void} show */
function findings({ checks, notes }, show) {
  const having = (/** @type {Grade} */ grade) => checks.filter((check) => check.grade === grade);
  const cards = (/** @type {Check[]} */ some) => html("div", {}, some.map((check) => card(check, show)));
  const [open, passed] = [[...having("failed"), ...having("undecided"), ...having("accepted")], having("passed")];
  const line = (/** @type {Check} */ { title, run }) =>
    html("li", {}, badge("passed", ""), title, run !== null && html("button", { onclick: () => show(run) }, `Show run ${run}`));
  const passes = () => html("ul", { class: "passes" }, passed.map(line));
  const remarks = (/** @type {string[]} */ some) => html("ul", { class: "notes" }, some.map((note) => html("li", {}, note)));
  return section(
    "findings",
    open.length > 0 ? "Findings" : "No findings",
    cards(open.slice(0, MOST_CARDS)),
    open.length > MOST_CARDS && folded(`${open.length - MOST_CARDS} more`, () => cards(open.slice(MOST_CARDS))),
    passed.length > 8 ? folded(`${passed.length} passed`, passes) : passes(),
    remarks(notes.slice(0, MOST_NOTES)),
    notes.length > MOST_NOTES && folded("More notes", () => remarks(notes.slice(MOST_NOTES))),
  );
}
