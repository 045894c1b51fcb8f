// Puts the page together.

function main() {
  /** @type {Data} */
  const { summary, drawings, reel } = JSON.parse(document.getElementById("data")?.textContent ?? "");
  const [behaviours, trace] = graphs(drawings, reel.covered_by);
  const [runs, show] = reel.runs.length > 0 ? viewer(reel, trace) : [];
  const goTo = (/** @type {number} */ run) => {
    show?.(run);
    runs?.scrollIntoView();
    runs?.querySelector(/** @type {"div"} */ (".steps"))?.focus({ preventScroll: true });
  };
  const sections = [
    findings(summary, goTo),
    drawings.length > 0 && behaviours,
    reel.paths.length > 0 && windowsSection(reel.paths, goTo),
    runs,
    summary.text && section("text", "As text", folded("What the command prints", () => html("pre", {}, summary.text))),
  ].flatMap((it) => it || []);

  const root = document.documentElement.style;
  const isDark = () => (root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const links = sections.map((it) => html("a", { href: `#${it.id}` }, it.firstChild?.textContent));
  const theme = html("button", { onclick: () => (root.colorScheme = isDark() ? "light" : "dark") }, "Light or dark");
  document.title = `${summary.name}: defeater ${summary.verb}`;
  document.body.append(
    html("nav", {}, html("strong", {}, `defeater ${summary.verb}`), links, theme),
    html("main", {}, html("h1", {}, summary.name), html("p", { class: "about" }, summary.about), figures(summary), sections),
  );
  const first = summary.checks.find((check) => check.grade !== "passed" && check.run !== null);
  show?.(first?.run ?? reel.runs[0].id);
}

main();
