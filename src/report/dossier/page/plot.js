// Numbers over time: what is true, and what each agent takes it to be.

const MOST_PLOTS = 12;
const MOST_BELIEVERS = 4;
const PLOT = { width: 620, height: 150, left: 56, top: 10, bottom: 22, right: 14 };

/**
 * For each number that changes, a line for itself and one for each belief about it. A line has a value at some rows.
 * @param {Row[]} rows @returns {[string, [string, [Row, number][]][]][]}
 */
function series(rows) {
  const readings = rows.flatMap((row) => row.frame.readings.map(([name, value, about]) => ({ row, name, value, about })));
  // A var is a belief about another from its first value on, though that is not yet a copy.
  const subjects = new Map(readings.filter((it) => it.about).map((it) => [it.name, it.about]));
  const charts = [...Map.groupBy(readings, (it) => it.about ?? subjects.get(it.name) ?? it.name)];
  const changing = charts.filter(([, all]) => all.some((it) => it.value !== all[0].value));
  return changing.map(([subject, all]) => {
    const lines = [...Map.groupBy(all, (it) => it.name)].sort(([one], [other]) => Number(other === subject) - Number(one === subject));
    const text = (/** @type {typeof all} */ line) => line.map((it) => `${it.row.seconds} ${it.value}`).join();
    const isNews = (/** @type {typeof lines[number]} */ [name, line]) =>
      !(name.endsWith(" was told") && text(line) === text(lines[0][1])) && !(name.endsWith(" heard") && lines.some(([other]) => other.startsWith(name.replace(/ heard$/, "."))));
    return [subject, lines.filter(isNews).slice(0, 1 + MOST_BELIEVERS).map(([name, line]) => [name, line.map((it) => [it.row, it.value])])];
  });
}

/**
 * The plots of a run, and the way to mark a row on them.
 * @param {Row[]} rows @returns {[HTMLElement[], (row: Row) => void]}
 */
function plots(rows) {
  const last = rows[rows.length - 1];
  const isTimed = last.seconds > 0;
  const place = (/** @type {Row} */ row) => (isTimed ? row.seconds : row.number);
  const x = (/** @type {Row} */ row) => PLOT.left + (place(row) / (place(last) || 1)) * (PLOT.width - PLOT.left - PLOT.right);
  const floor = PLOT.height - PLOT.bottom;
  const operations = rows.filter((row) => row.frame.marks.some(([kind]) => kind === "operation"));
  const all = series(rows).sort(([, one], [, other]) => other.length - one.length);
  /** @type {SVGElement[]} */
  const cursors = [];
  const figures = all.slice(0, MOST_PLOTS).map(([subject, lines]) => {
    const values = lines.flatMap(([, line]) => line.map(([, value]) => value));
    const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const y = (/** @type {number} */ value) => floor - 6 - ((value - least) / (most - least || 1)) * (floor - 6 - PLOT.top);
    const stairs = (/** @type {[Row, number][]} */ line) =>
      `M${x(line[0][0])},${y(line[0][1])} ${line.map(([row, value]) => `H${x(row)} V${y(value)}`).join(" ")} H${x(last)}`;
    const key = (/** @type {[string, unknown]} */ [name], /** @type {number} */ at) =>
      html("span", {}, svg("svg", { width: 28, height: 10 }, svg("path", { class: `series s${at}`, d: "M0,5 H28" })), name === subject && lines.length > 1 ? "true" : name);
    cursors.push(svg("line", { class: "cursor", y1: PLOT.top - 6, y2: floor }));
    const picture = svg(
      "svg",
      { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": `${subject}, from ${least} to ${most}` },
      [least, most].flatMap((value) => [
        svg("path", { class: "grid", d: `M${PLOT.left},${y(value)} H${x(last)}` }),
        svg("text", { x: PLOT.left - 8, y: y(value), class: "end" }, String(value)),
      ]),
      svg("text", { x: PLOT.left, y: PLOT.height - 8 }, isTimed ? "0s" : "start"),
      svg("text", { x: x(last), y: PLOT.height - 8, class: "end" }, isTimed ? time(last.seconds) : `step ${last.number}`),
      cursors.at(-1),
      lines.map(([, line], at) => svg("path", { class: `series s${at}`, d: stairs(line) })),
      operations.map((row) => svg("text", { x: x(row), y: floor + 2, class: "operation" }, "!")),
    );
    return html("figure", {}, html("figcaption", {}, html("h3", {}, subject), lines.length > 1 && lines.map(key)), picture);
  });
  if (all.length > MOST_PLOTS) figures.push(html("p", { class: "faint" }, `${all.length - MOST_PLOTS} more numbers change. Choose an agent to see its own.`));
  return [figures, (row) => cursors.forEach((cursor) => fill(cursor, { x1: x(row), x2: x(row) }, []))];
}
