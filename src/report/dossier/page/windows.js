// The windows of a path against the kinds of disruption.

const DISRUPTIONS = { false: "Guard made false", unknown: "Withheld", conflict: "Rival enabled", fail: "Made to fail" };
const MOST_WINDOWS = 1500;

/** @param {Path} path @param {(run: number) => void} show */
function windowTable({ defaults, cells }, show) {
  if (!cells) return html("p", {}, "The page has no room for this path's windows.");
  const end = defaults.length - 1;
  const inner = defaults.map((_, at) => at).slice(1, -1);
  /** @type {[string, number, number][]} */
  const windows = defaults.map((_, at) => ["Single", at, at]);
  for (const last of inner) windows.push(["Forward chaining", 0, last]);
  for (const first of inner) windows.push(["Backward chaining", first, end]);
  if (end > 0) windows.push(["Total task", 0, end]);

  const runs = Map.groupBy(cells, ([first, last, kind]) => `${first} ${last} ${kind}`);
  const cell = (/** @type {string} */ key) => {
    const links = (runs.get(key) ?? []).map(([, , , run, verdict, cause]) =>
      html("button", { class: "bare", title: `Show run ${run}`, onclick: () => show(run) }, badge(verdict, cause ? `${verdict} (${cause})` : verdict)),
    );
    return html("td", {}, links.length > 0 ? links : html("span", { class: "faint", "aria-label": "no run" }, "–"));
  };
  const row = (/** @type {[string, number, number]} */ [sort, first, last], /** @type {number} */ at) => {
    const names = last - first > 3 ? [defaults[first], "…", defaults[last]] : defaults.slice(first, last + 1);
    const isFirst = sort !== windows[at - 1]?.[0];
    const cells = Object.keys(DISRUPTIONS).map((kind) => cell(`${first} ${last} ${kind}`));
    return html("tr", { class: isFirst ? "first" : "" }, html("td", { class: "faint" }, isFirst && sort), html("th", { scope: "row" }, names.join(" → ")), cells);
  };
  const headings = ["Window", "Defaults", ...Object.values(DISRUPTIONS)].map((text) => html("th", { scope: "col" }, text));
  const rest = windows.length > MOST_WINDOWS && html("caption", {}, `The first ${MOST_WINDOWS} of ${windows.length} windows`);
  return html("table", { class: "windows" }, rest, html("tr", {}, headings), windows.slice(0, MOST_WINDOWS).map(row));
}

/** @param {Path[]} paths @param {(run: number) => void} show */
function windowsSection(paths, show) {
  const name = (/** @type {Path} */ { agent, defaults }, /** @type {number} */ at) =>
    `${at + 1}. ${agent}: ${defaults.slice(0, 12).join(" → ")}${defaults.length > 12 ? " …" : ""}`;
  const table = html("div", { class: "view", tabindex: 0, role: "group", "aria-label": "Windows" }, windowTable(paths[0], show));
  const choice = menu("Path", paths.map(name), () => table.replaceChildren(windowTable(paths[choice.selectedIndex], show)));
  return section("windows", "Windows and disruptions", html("div", { class: "filters" }, "Path", choice), table);
}
