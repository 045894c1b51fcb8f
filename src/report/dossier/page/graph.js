// Behaviours as graphs. They come laid out, but for loops and the edges that lead back in a large one.

const NODE_HEIGHT = 32;
const LINE_HEIGHT = 15;

/**
 * Where a line from a node's centre towards a point leaves the node.
 * @param {DrawnNode} node @param {Point} towards @returns {Point}
 */
function rim({ centre: [x, y], width }, [towardsX, towardsY]) {
  const [dx, dy] = [towardsX - x, towardsY - y];
  const share = Math.min(width / 2 / Math.abs(dx), NODE_HEIGHT / 2 / Math.abs(dy), 1);
  return [x + dx * share, y + dy * share];
}

/**
 * The points that an edge bends towards, and the centre of its label.
 * @param {DrawnEdge} edge @param {DrawnNode} from @param {DrawnNode} to @returns {[Point[], Point]}
 */
function course(edge, from, to) {
  const [[x, y], [toX, toY]] = [from.centre, to.centre];
  if (edge.route) return [edge.route[0].slice(1, -1), edge.route[1]];
  if (from === to) return [[[x - 18, y - 36], [x + 18, y - 36]], [x, y - 39 - (edge.caption.length * LINE_HEIGHT) / 2]];
  const bow = Math.min(0.25, 90 / Math.hypot(toX - x, toY - y));
  /** @type {Point} */
  const middle = [(x + toX) / 2 + (toY - y) * bow, (y + toY) / 2 - (toX - x) * bow];
  return [[middle], [(x + toX) / 4 + middle[0] / 2, (y + toY) / 4 + middle[1] / 2]];
}

/** @param {DrawnEdge} edge @param {DrawnNode[]} nodes */
function drawEdge(edge, nodes) {
  const [from, to] = [nodes[edge.from], nodes[edge.to]];
  const [bends, [x, y]] = course(edge, from, to);
  const last = bends[bends.length - 1];
  const end = rim(to, last);
  const curves = bends.map((bend, at) => `Q${bend} ${bends[at + 1]?.map((next, axis) => (next + bend[axis]) / 2) ?? end}`);
  const coverage = edge.parts.map((part) => part.covered);
  const look = coverage.includes(true) ? "covered" : coverage.includes(false) ? "missed" : "aside";
  // The last line of a long caption stands for all the rest.
  const isMissed = (/** @type {number} */ at) => coverage.slice(at, at === edge.caption.length - 1 ? undefined : at + 1).includes(false);
  const top = y - (Math.max(from === to ? 0 : 1, edge.caption.length - 1) * LINE_HEIGHT) / 2;
  return svg(
    "g",
    { class: `edge ${look} ${edge.route || from === to ? "" : "far"}` },
    svg("title", {}, edge.parts.map((part) => part.text + (part.covered === false ? " (not covered)" : "")).join("\n")),
    svg("path", { class: "line", d: `M${rim(from, bends[0])} ${curves.join(" ")}` }),
    arrowhead(end, last),
    edge.caption.map((line, at) => svg("text", { x, y: top + at * LINE_HEIGHT, class: isMissed(at) && "missed" }, line)),
  );
}

/** @param {DrawnNode} node */
function drawNode({ centre: [x, y], width, shape, first, covered, verdict, caption, text }) {
  const box = (/** @type {number} */ inset) => {
    const [across, down] = [width - 2 * inset, NODE_HEIGHT - 2 * inset];
    return svg("rect", { x: -across / 2, y: -down / 2, width: across, height: down, rx: shape === "busy" ? 4 : down / 2 });
  };
  return svg(
    "g",
    { class: `node ${covered ? "covered" : "missed"} ${verdict ?? ""}`, transform: `translate(${x},${y})` },
    svg("title", {}, [text, verdict, !covered && "not covered"].filter(Boolean).join(", ")),
    box(0),
    shape === "final" && box(3),
    first && svg("circle", { cx: -width / 2 - 16, r: 4 }),
    first && arrowhead([-width / 2, 0], [-width, 0]),
    svg("text", {}, verdict ? `${SIGNS[verdict]} ${caption}` : caption),
  );
}

/** @param {Drawing} drawing */
function listing({ nodes, edges }) {
  const line = (/** @type {string} */ text, /** @type {boolean | null} */ covered) =>
    html("li", {}, covered !== null && badge(covered ? "passed" : "undecided", covered ? "covered" : "not covered"), text);
  const rules = nodes.filter((node) => node.rule !== undefined).map((node) => line(node.text, node.covered));
  const ends = (/** @type {DrawnEdge} */ edge) => `${nodes[edge.from].caption} → ${nodes[edge.to].caption}`;
  const rest = edges.flatMap((edge) => edge.parts.map((part) => line(`${ends(edge)}  ${part.text}`, part.covered)));
  return html("ul", { class: "listing" }, rules, rest);
}

/**
 * A figure, and the way to trace the steps of a run on it.
 * @param {Drawing} drawing @returns {[HTMLElement, (frames: Frame[]) => void]}
 */
function figure(drawing) {
  const caption = html("figcaption", {}, html("h3", {}, drawing.title));
  if (drawing.nodes.length === 0) return [html("figure", {}, caption, "It is too large to draw."), () => {}];
  const [edges, nodes] = [drawing.edges.map((edge) => drawEdge(edge, drawing.nodes)), drawing.nodes.map(drawNode)];
  const points = [...drawing.nodes.map((node) => node.centre), ...drawing.edges.map((it) => course(it, drawing.nodes[it.from], drawing.nodes[it.to])[1])];
  const [[left, width], [top, height]] = [115, 34].map((margin, axis) => {
    const all = points.map((point) => point[axis]);
    return [Math.min(...all) - margin, Math.max(...all) - Math.min(...all) + 2 * margin];
  });
  const picture = svg("svg", { viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": drawing.title }, edges, nodes);
  const view = html("div", { class: "view", tabindex: 0, role: "group", "aria-label": `The graph of ${drawing.title}` }, picture);
  let scale = Math.max(0.7, Math.min(1, (Math.min(innerWidth, 1400) - 90) / width));
  const zoom = (/** @type {number} */ factor, [x, y] = [view.scrollLeft + view.clientWidth / 2, view.scrollTop + view.clientHeight / 2]) => {
    scale *= factor;
    fill(picture, { width: width * scale, height: height * scale }, []);
    view.scrollTo(x * factor - view.clientWidth / 2, y * factor - view.clientHeight / 2);
  };
  const [startX, startY] = (drawing.nodes.find((node) => node.first) ?? drawing.nodes[0]).centre;
  fill(picture, { width: width * scale, height: height * scale }, []);
  requestAnimationFrame(() => zoom(1, [(startX - left) * scale, (startY - top) * scale]));
  caption.append(
    html("button", { "aria-label": "Zoom out", onclick: () => zoom(1 / 1.5) }, "−"),
    html("button", { "aria-label": "Zoom in", onclick: () => zoom(1.5) }, "+"),
  );
  const trace = (/** @type {Frame[]} */ frames) => {
    const own = frames.filter((frame) => frame.role === drawing.role);
    const [fired, entered] = [new Set(own.map((frame) => frame.fired ?? -1)), new Set(own.flatMap((frame) => frame.entered))];
    drawing.edges.forEach((edge, at) => edges[at].classList.toggle("taken", edge.parts.some((part) => fired.has(part.transition ?? NaN))));
    drawing.nodes.forEach((node, at) => nodes[at].classList.toggle("taken", entered.has(node.state ?? NaN) || fired.has(node.rule ?? NaN)));
  };
  return [html("figure", { class: width * scale > 640 ? "wide" : "" }, caption, view, folded("As a list", () => listing(drawing))), trace];
}

/** @param {Drawing[]} drawings @param {string} coveredBy @returns {[HTMLElement, (frames: Frame[]) => void]} */
function graphs(drawings, coveredBy) {
  const all = drawings.map(figure);
  const legend = html(
    "p",
    { class: "legend" },
    `Solid lines are covered by ${coveredBy}, and dashed lines and slanted names are not. Thick ones are taken in the run below, up to its chosen step. `,
    "Dotted ones lead to what a state holds or a rule sets off. A rounded state is idle, and a double one is final. Where a verdict arose: ",
    /** @type {Verdict[]} */ (["abnormal", "disrupted", "unknown"]).map((verdict) => badge(verdict)),
  );
  const figures = html("div", { class: "graphs" }, all.map(([element]) => element));
  return [section("behaviours", "Behaviours", legend, figures), (frames) => all.forEach(([, trace]) => trace(frames))];
}
