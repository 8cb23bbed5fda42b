// The shapes of the data files, which `src/output/html` writes.

/** Total, covered and golden, then the last two as shares. */
type Tally = [number, number, number, string, string];
/** A file or a folder: its path, lines and regions. */
type Entry = [string, Tally, Tally | null];
type Words = (
  | [style: "plain" | "strong" | "alarm" | "code", text: string]
  | [style: "place", text: string, file: string, line: number]
)[];
type Details = [label: string, Words][];
type Content = { text: string; cut?: string; note?: undefined } | { note: string };
/** Uncovered, covered or golden. */
type State = 0 | 1 | 2;

interface Summary {
  title: string;
  commit: string | null;
  headline: Words;
  alerts: Words[];
  /** What the totals leave out. */
  caveats: string[];
  /** Each piece of code that is in no figure. */
  unmeasured: Words[];
  notes: string[];
  /** How the user calls the tool. */
  invocation: string;
  testFiles: number;
  lines: Tally;
  regions: Tally | null;
  attributed: boolean;
  anyGolden: boolean;
  gapCount: number;
  topGaps: Gap[];
  verdict: Words | null;
  /** How the mutants fared, if any were asked for. */
  mutants: Words | null;
  files: Entry[];
  folders: Entry[];
}

interface Gap {
  key: string;
  line: number;
  endLine: number;
  guardLine: number | null;
  reach: string;
  candidatesLabel: string;
  head: Words;
  details: Details;
  candidates: [test: string, input: string | null][];
  command?: string;
}

/** How many there are. */
interface Pending {
  suggestions: number;
  findings: number;
}

interface Suggestion {
  path: string;
  head: Words;
  details: Details;
  input: Content;
  outputs: [title: string, Content][];
  gaps: [key: string, entered: number, regions: number][];
  /** The one that accepts it. */
  command: string;
}

interface Finding {
  head: Words;
  details: Details;
}

interface SuggestionsPage {
  caution: string;
  outdated: number;
  suggestions: Suggestion[];
  findings: Finding[];
}

/** One that was missed. */
interface Mutant {
  line: number;
  head: Words;
  details: Details;
  diff: string;
}

interface MutantsPage {
  about: string;
  notes: string[];
  missed: Mutant[];
}

/** Text, a test, a number, or what it sorts by and how it reads. */
type Cell = string | { test: string } | number | [number, string | Node];
/** A line of a file, a test, an address within the report, or nothing. */
type Target = [string, number] | { test: string } | string | null;
type Row = [name: string, Target, Cell[]];

interface Order {
  column: number;
  direction: "ascending" | "descending";
}

interface List {
  columns: string[];
  order: Order;
  total: number;
  rows: Row[];
}

interface FilePage {
  note?: undefined;
  source: string;
  regions: [start: number, end: number, count: number, State][];
  lines: [line: number, count: number, State, regions: number[]][];
  gaps: Gap[];
  inputs: Record<string, Content | undefined>;
  mutants: Mutant[];
  marks: [line: number, label: string, sentence: Words | null][];
}

interface MissingPage {
  note: string;
  missed: [first: number, last: number][];
}

/** A test, with a bit for each region of one file, in Base64. */
type Runner = [name: string, golden: boolean, bits: string];

interface ShownFile {
  path: string;
  size: string;
  content: Content;
}

interface TestPage {
  name: string;
  kind: string;
  binary: string;
  hasPassed: boolean;
  /** Of a golden that failed. */
  diff: string | null;
  input: ShownFile | null;
  goldens: ShownFile[];
  regions: number;
  aloneCount: number;
  files: [file: number, firstLine: number, regions: number, alone: number][];
  alone: { file: string; line: number; end_line: number; function: string | null; regions: number }[];
}

interface DeltaPage {
  total: Words;
  remarks: Words[];
  files: List;
  gaps: Gap[];
  sections: [title: string, items: Words[], remarks: Words[]][];
  goldens: GoldenGroup[];
}

interface GoldenGroup {
  change: "changed" | "added" | "removed";
  head: Words;
  details: Details;
  goldens: string[];
  diff: string;
}

type Child = Node | string | number | false | null | undefined | Child[];

/** What is on the screen. */
interface View {
  title: string;
  content: Child;
  /** Called once it is in the document. */
  shown?: () => void;
  /** Takes a new address without being built again, if it can. */
  update?: (path: string, query: URLSearchParams) => boolean;
  keys?: Record<string, () => void>;
}
