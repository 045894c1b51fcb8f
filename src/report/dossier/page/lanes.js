// Some steps of a run: a lane for each agent or rule, a row for each step, and an arrow for each message.

const ROW_HEIGHT = 26;
const MOST_LANES = 40;

/** @param {Frame} frame */
function rowText({ text, lines, marks }) {
  const flag = (/** @type {Frame["marks"][number]} */ [kind, said]) => html("mark", { class: kind }, `${kind === "seen" ? "★" : "!"} ${said}`);
  return [marks.map(flag), text ?? (marks.length === 0 && html("span", { class: "faint" }, lines.join("; ")))].flat();
}

/** @param {Run} run @param {Row[]} rows @param {boolean} isByRule @param {(row: Row) => void} choose */
function lanes(run, rows, isByRule, choose) {
  const laneOf = (/** @type {Frame} */ frame) => (isByRule && frame.rule) || frame.agent;
  const places = new Map(rows.map((row, place) => [row.at, place]));
  const arrows = run.arrows.filter(([sent, taken]) => places.has(sent) || places.has(taken ?? -1));
  // Agents stand in the order of the scenario, and rules in that of their firing.
  const inOrder = rows.map((row) => row.frame).sort((one, other) => (one.role ?? 1e9) - (other.role ?? 1e9) || one.agent.localeCompare(other.agent, "en", { numeric: true }));
  const everyone = [...new Set([...inOrder.map(laneOf), ...arrows.flatMap(([, , from, to]) => [from, to])])];
  const names = everyone.length > MOST_LANES ? [...everyone.slice(0, MOST_LANES - 1), "the others"] : everyone;
  const gap = Math.max(22, Math.min(84, 380 / names.length));
  const [width, height] = [names.length * gap + 24, rows.length * ROW_HEIGHT];
  const x = (/** @type {string} */ name) => 12 + gap * (0.5 + (names.includes(name) ? names.indexOf(name) : names.length - 1));
  const y = (/** @type {number} */ place) => ROW_HEIGHT * (place + 0.5);

  const arrow = (/** @type {Run["arrows"][number]} */ [sent, taken, from, to, text, operation]) => {
    const [first, second] = [places.get(sent), places.get(taken ?? -1)];
    // A rule's own lane is where its messages begin and end.
    const lane = (/** @type {number | undefined} */ place, /** @type {string} */ agent) =>
      x(place !== undefined && rows[place].frame.agent === agent ? laneOf(rows[place].frame) : agent);
    /** @type {Point} */
    const start = [lane(first, from), y(first ?? (second ?? 0) - 0.4)];
    const whole = [lane(second, to) - start[0], y(second ?? (first ?? 0) + 0.5) - start[1]];
    const share = taken === null ? 0.6 : Math.max(0, 1 - 7 / (Math.hypot(...whole) || 1));
    /** @type {Point} */
    const end = [start[0] + whole[0] * share, start[1] + whole[1] * share];
    const middle = { x: (start[0] + end[0]) / 2, y: (start[1] + end[1]) / 2 };
    return svg(
      "g",
      { class: `message ${operation ? "meddled" : ""} ${taken === null ? "untaken" : ""}` },
      svg("title", {}, [`${text}, from ${from} to ${to}`, operation, taken === null && "never taken"].filter(Boolean).join("; ")),
      svg("path", { class: "line", d: `M${start} L${end}` }),
      operation === "drop" ? svg("text", { x: end[0], y: end[1] }, "✕") : arrowhead(end, start),
      operation && operation !== "drop" && svg("text", middle, "!"),
    );
  };
  const dot = (/** @type {Row} */ { frame }, /** @type {number} */ place) => {
    const centre = { x: x(laneOf(frame)), y: y(place) };
    if (frame.verdict && frame.verdict !== "stable") return svg("text", { ...centre, class: `sign ${frame.verdict}` }, SIGNS[frame.verdict]);
    return frame.text !== null && svg("circle", { cx: centre.x, cy: centre.y, r: 4, class: frame.fired === null ? "idle" : "" });
  };
  const item = (/** @type {Row} */ row, /** @type {number} */ place) => {
    const before = rows[place - 1];
    const skipped = before && row.at === before.at + 1 && row.number - before.number - 1;
    return html(
      "li",
      { id: `step-${row.at}`, role: "option", style: `--lanes: ${width}px`, onclick: () => choose(row) },
      html("span", { class: "when" }, row.seconds !== before?.seconds && time(row.seconds)),
      html("span", { class: "number" }, row.frame.text !== null && String(row.number)),
      Number(skipped) > 0 && html("mark", {}, `${skipped} steps are left out`),
      rowText(row.frame),
    );
  };
  const isSlanted = names.some((name) => name.length * 7.3 > gap);
  const [room, top] = isSlanted ? [90, 22 + 4.3 * Math.min(18, Math.max(...names.map((name) => name.length)))] : [0, 28];
  const heading = (/** @type {string} */ name) =>
    svg("text", { class: isSlanted ? "" : "middle", transform: `translate(${x(name)},${top - 12}) rotate(${isSlanted ? -35 : 0})` }, svg("title", {}, name), name.slice(0, 18));
  const lines = names.map((name) => svg("path", { class: "grid", d: `M${x(name)},0 V${height}` }));
  return [
    html("div", { class: "heads" }, svg("svg", { width: width + room, height: top }, names.map(heading))),
    html("div", { class: "rows" }, html("ol", { role: "presentation" }, rows.map(item)), svg("svg", { width, height, "aria-hidden": "true" }, lines, arrows.map(arrow), rows.map(dot))),
  ];
}
