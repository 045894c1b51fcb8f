// The list of runs, and the one that is chosen.

const RUNS_AT_ONCE = 200;
const ROWS_AT_ONCE = 300;
const EVERYONE = "Every agent";

/** @param {Run[]} runs @param {(run: number) => void} show */
function runList(runs, show) {
  const choice = html("select", { size: Math.min(7, runs.length), "aria-label": "Runs", onchange: () => show(Number(choice.value)) });
  const count = html("p", { class: "faint", "aria-live": "polite" });
  const option = (/** @type {Run} */ { id, verdict, label, title }) =>
    html("option", { value: id, class: verdict, title }, `${SIGNS[verdict]} ${id}  ${label}: ${title}`);
  const matching = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const isWanted = (/** @type {Run} */ run) => words.every((word) => `${run.id} ${run.label} ${run.title}`.toLowerCase().includes(word));
    return runs.filter((run) => (verdicts.selectedIndex === 0 || run.verdict === verdicts.value) && isWanted(run));
  };
  const list = (/** @type {number | undefined} */ chosen = undefined) => {
    const all = matching();
    const first = Math.max(0, all.findIndex((run) => run.id === chosen) - RUNS_AT_ONCE / 2);
    choice.replaceChildren(...all.slice(first, first + RUNS_AT_ONCE).map(option));
    choice.value = String(chosen);
    count.textContent = `${all.length} of ${runs.length} runs match`;
  };
  const search = html("input", { type: "search", placeholder: "Find runs", "aria-label": "Find runs", oninput: () => list() });
  const verdicts = menu("Verdict", ["Any verdict", "stable", "disrupted", "abnormal", "unknown"], () => list());
  return { list, element: html("div", { class: "runs" }, html("div", { class: "filters" }, search, verdicts, count), choice) };
}

/** @param {Row} row @param {Row[]} rows */
function stepPanel({ at, frame, seconds, number }, rows) {
  const set = (/** @type {string} */ name, /** @type {string[] | null} */ members) =>
    members && [html("dt", {}, name), html("dd", {}, members.length > 0 ? members.map((it) => html("code", {}, it)) : "nothing")];
  const latest = new Map(rows.slice(0, at).filter((row) => row.frame.beliefs?.length).map((row) => [row.frame.agent, row.frame.beliefs]));
  const others = [...latest].filter(([agent]) => agent !== frame.agent || !frame.beliefs).slice(0, 12);
  return [
    html("h3", {}, frame.text === null ? `At ${time(seconds)} ` : `Step ${number}, at ${time(seconds)} `, frame.verdict && badge(frame.verdict, frame.label ?? "")),
    html("p", {}, frame.text),
    html("ul", {}, [...new Set([...frame.marks.map(([, text]) => text), ...frame.lines])].map((line) => html("li", {}, line))),
    html("dl", {}, set("Beliefs", frame.beliefs), set("In", frame.in), set("Out", frame.out)),
    html("dl", { class: "others" }, others.flatMap(([agent, beliefs]) => set(agent, beliefs))),
  ];
}

/**
 * The section, and the way to show a run in it. `trace` is told the steps up to the chosen one.
 * @param {Reel} reel @param {(frames: Frame[]) => void} trace @returns {[HTMLElement, (id: number) => void]}
 */
function viewer({ runs, frames }, trace) {
  let run = runs[0];
  /** Every row of the run, those that pass the filters, and those of them that are drawn. @type {Row[][]} */
  let [rows, passing, drawn] = [[], [], []];
  /** @type {Row | undefined} */
  let chosen;
  /** @type {(row: Row) => void} */
  let markPlots = () => {};

  const choose = (/** @type {Row | undefined} */ row) => {
    chosen = row;
    const place = row ? passing.indexOf(row) : 0;
    const around = [passing[place - 1], row, passing[place + 1]];
    if (drawn.length === 0 || around.some((near) => near && !drawn.includes(near))) {
      drawn = passing.slice(Math.max(0, place - ROWS_AT_ONCE / 2)).slice(0, ROWS_AT_ONCE);
      steps.replaceChildren(...lanes(run, drawn, byRule.checked, choose));
    }
    steps.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    panel.replaceChildren(...(row ? stepPanel(row, rows) : [rows.length > 0 ? "No step matches." : "The page has no room for this run's steps. `replay` shows them."]));
    trace(rows.slice(0, (row?.at ?? -1) + 1).map((it) => it.frame));
    const item = row && steps.querySelector(`#step-${row.at}`);
    if (!row || !(item instanceof HTMLElement)) return;
    item.setAttribute("aria-selected", "true");
    steps.setAttribute("aria-activedescendant", item.id);
    const headings = steps.firstElementChild?.clientHeight ?? 0;
    steps.scrollTop = Math.max(Math.min(steps.scrollTop, item.offsetTop - ROW_HEIGHT), item.offsetTop + headings + 2 * ROW_HEIGHT - steps.clientHeight);
    markPlots(row);
  };
  const filter = () => {
    const text = search.value.toLowerCase();
    const isOwn = (/** @type {Row} */ { frame }) => agents.selectedIndex <= 0 || [frame.agent, frame.rule].includes(agents.value);
    const isWanted = (/** @type {Row} */ { frame }) =>
      (!onlyMarked.checked || frame.marks.length > 0) && [frame.text, ...frame.lines, ...frame.marks.flat()].join(" ").toLowerCase().includes(text);
    [passing, drawn] = [rows.filter(isOwn).filter(isWanted), []];
    const [figures, mark] = rows.some(isOwn) ? plots(rows.filter(isOwn)) : [[], () => {}];
    charts.replaceChildren(...figures);
    markPlots = mark;
    choose(chosen && passing.includes(chosen) ? chosen : passing.at(-1));
  };
  const show = (/** @type {number} */ id) => {
    run = runs.find((it) => it.id === id) ?? { id, title: "not listed", verdict: "unknown", label: "", steps: [], arrows: [] };
    rows = run.steps.map(([frame, seconds, number], at) => ({ at, frame: frames[frame], seconds, number }));
    const [movers, rules] = [new Set(rows.map((row) => row.frame.agent)), new Set(rows.flatMap((row) => row.frame.rule ?? []))];
    agents.replaceChildren(...[EVERYONE, ...movers, ...rules].map((name) => html("option", { value: name }, name)));
    [ruleLabel.hidden, byRule.checked, chosen] = [rules.size === 0, movers.size === 1, undefined];
    title.replaceChildren(badge(run.verdict, run.label), ` Run ${id}: ${run.title}`);
    list(id);
    filter();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, End: Infinity, Home: -Infinity }[event.key];
    if (!by || !chosen) return;
    event.preventDefault();
    choose(passing[Math.max(0, Math.min(passing.length - 1, passing.indexOf(chosen) + by))]);
  };

  const { list, element } = runList(runs, show);
  const [title, panel, charts] = [html("h3"), html("aside", { tabindex: 0, "aria-label": "The chosen step" }), html("div", { class: "plots" })];
  const steps = html("div", { class: "view steps", tabindex: 0, role: "listbox", "aria-label": "Steps", onkeydown });
  const [agents, search] = [menu("Agent or rule", [], filter), html("input", { type: "search", placeholder: "Find steps", "aria-label": "Find steps", oninput: filter })];
  const [onlyMarked, byRule] = [0, 1].map(() => html("input", { type: "checkbox", onchange: filter }));
  const ruleLabel = html("label", {}, byRule, "A lane for each rule");
  const filters = html("div", { class: "filters" }, agents, search, html("label", {}, onlyMarked, "Only marked steps"), ruleLabel, html("span", { class: "faint" }, "↑ ↓ Home End move through the steps"));
  return [section("runs", runs.length > 1 ? "Runs" : "The run", runs.length > 1 && element, title, filters, html("div", { class: "stage" }, steps, panel), charts), show];
}
