// What the Rust side puts in the page.

type Verdict = "stable" | "disrupted" | "abnormal" | "unknown";
type Grade = "failed" | "undecided" | "accepted" | "passed";
type Point = [x: number, y: number];

interface Data {
  summary: Summary;
  drawings: Drawing[];
  reel: Reel;
}

interface Summary {
  verb: string;
  name: string;
  about: string;
  figures: [number: string, what: string, verdict: Verdict | null][];
  checks: Check[];
  notes: string[];
  text: string;
}

interface Check {
  name: string;
  title: string;
  grade: Grade;
  details: [label: string, text: string][];
  timeline: { seconds: number; kind: string; text: string }[];
  run: number | null;
}

interface Drawing {
  title: string;
  role: number;
  nodes: DrawnNode[];
  edges: DrawnEdge[];
}

interface DrawnNode {
  text: string;
  caption: string;
  centre: Point;
  width: number;
  shape: "busy" | "idle" | "final";
  first: boolean;
  covered: boolean;
  verdict: Verdict | null;
  state?: number;
  rule?: number;
}

interface DrawnEdge {
  from: number;
  to: number;
  caption: string[];
  route: [bends: Point[], label: Point] | null;
  parts: { text: string; transition: number | null; covered: boolean | null }[];
}

interface Reel {
  frames: Frame[];
  runs: Run[];
  paths: Path[];
  covered_by: string;
}

interface Run {
  id: number;
  title: string;
  verdict: Verdict;
  label: string;
  steps: [frame: number, seconds: number, number: number][];
  arrows: [sent: number, taken: number | null, from: string, to: string, text: string, operation: string | null][];
}

interface Frame {
  agent: string;
  role: number | null;
  rule: string | null;
  fired: number | null;
  entered: number[];
  text: string | null;
  lines: string[];
  marks: [kind: "operation" | "seen", text: string][];
  verdict: Verdict | null;
  label: string | null;
  beliefs: string[] | null;
  in: string[] | null;
  out: string[] | null;
  readings: [name: string, value: number, about: string | null][];
}

interface Path {
  agent: string;
  defaults: string[];
  cells: [first: number, last: number, kind: string, run: number, verdict: Verdict, cause: string | null][] | null;
}

/** One step of the run that is shown, and its place in that run. */
interface Row {
  at: number;
  frame: Frame;
  seconds: number;
  number: number;
}
