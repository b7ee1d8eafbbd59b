// What lib/export/html writes into the page, and what the script makes of it.

type Pair = [label: string, text: string];
type Category =
  "kernel" | "copy" | "call" | "range" | "unified" | "unsampled" | "unrecorded" | "state";

type ColumnType =
  "text" | "id" | "number" | "duration" | "time" | "bytes" | "bandwidth" | "rate" | "percent";
type LaneKind = "work" | "calls" | "ranges" | "unified" | "other";

/** From `from` to just before `to`, in nanoseconds. */
interface Span {
  from: number;
  to: number;
}

/** Spans in the order of their start, as columns. */
interface Spans {
  starts: Float64Array;
  ends: Float64Array;
}

interface Cell {
  text: string;
  /** What a cell of numbers sorts by. */
  value?: number | null;
  /** Of a kernel whose text is shortened. */
  name?: string;
  /** In the longest stretch of the row's idle time. */
  idle?: IdleMoment;
}

interface TableData {
  /** Its name in `warpscope stats`. */
  report: string;
  title: string;
  columns: { key: string; title: string; type: ColumnType }[];
  rows: Cell[][];
  truncated: boolean;
  notes: string[];
  warnings: string[];
}

/** A row by the keys of its columns. */
type Values = Record<string, Cell | number | string | null | undefined>;

interface SpanRows {
  rows: Values[];
  /** Absent if the whole run's hold for any span. */
  notes?: string[];
}

type SpanReport = (scope: import("./scope.js").Scope) => SpanRows;

interface Tally {
  calls: number;
  timed: number;
  ns: number;
}

interface Totals {
  kernels: Tally;
  transfers: Tally;
  calls: Tally;
  bytes: number;
  /** Summed over the GPUs. */
  busy: {
    ns: number;
    /** The time that was recorded. */
    known: number;
    /** Of the whole run: the busy share from the first work to the last. */
    workingPct?: number | null;
    /** Of a span: whether Warpscope held a call up in it. */
    held?: boolean;
  };
}

interface Finding {
  rule: string;
  subject: string;
  /** The short name of the kernel that it is about, or empty. */
  kernel: string;
  /** Such as "train.py:23". This and `line` are empty without call stacks. */
  place: string;
  line: string;
  evidence: string;
  advice: string;
  /** Empty if the time was not measured. */
  prediction: string;
  /** Whether the saving is only the most that it could be. */
  bound: boolean;
  saving: string;
}

interface KernelSections {
  name: string;
  label: string;
  shape: string;
  note: string;
  verdict: string;
  sections: TableData[];
  /** The metric of each section's rows. */
  metrics: string[][];
}

interface Roofline {
  title: string;
  /** In bytes a second for each level of memory, and in operations a second for each precision. */
  bandwidths: { name: string; rate: number }[];
  peaks: { name: string; rate: number }[];
  points: {
    name: string;
    shape: string;
    peak: string;
    flops: number;
    /** From DRAM inwards. */
    levels: { memory: string; intensity: number }[];
  }[];
}

interface CodeListing {
  headings: string[];
  /** `line` is "file:number", or empty. `share` is of the kernel's samples, from 0 to 100. */
  rows: [line: string, place: string, text: string, share: number, cells: string[]][];
}

interface KernelCode {
  label: string;
  notes: string[];
  source: CodeListing;
  sass: CodeListing;
}

interface Overview {
  command: string;
  facts: string[];
  gpuCount: number;
  filtered: boolean;
  hasCounters: boolean;
  totals: Totals;
  warnings: string[];
  remarks: string[];
  findings: Finding[];
  adviceNotes: string[];
  /** Questions that the trace leaves open, each with the command that would settle it. */
  steps: Pair[];
  tables: TableData[];
  kernels: KernelSections[];
  rooflines: Roofline[];
  code: KernelCode[];
}

interface Quantity {
  unit: string;
  resolution: number;
  peak: boolean;
}

interface UserLine {
  place: string;
  function: string;
  shortFunction: string;
  source: string;
}

/** What one call of an operator has to do, by its shapes. */
interface Cost {
  flops: number;
  bytes: number;
}

/** The first of each list stands for none. */
interface Owners {
  lines: UserLine[];
  operators: {
    name: string;
    shapes: string;
    cost: Cost | null;
    peakFlops: number | null;
    peakBytes: number | null;
  }[];
  modules: string[];
}

/** A process that used a GPU, and the time that it is answerable for. */
interface GpuUser extends Span {
  process: number;
  pid: number;
  /** Its ordinals for the GPU. */
  devices: number[];
  sampled: boolean;
}

interface IdleGpu {
  name: string;
  /** From its first work to its last. */
  work: Span;
  users: GpuUser[];
  /** When one of them was not recording. */
  pauses: Span[];
}

interface IdleData {
  gpus: IdleGpu[];
  sampleCount: number;
  shortestPause: number;
  /** The words for each CAUSE, and for each STATE. */
  causes: string[];
  states: string[];
}

/** As in lib/analysis/gaps.hpp. */
interface IdleReason {
  cause: number;
  range: string | null;
  stack: number;
  state: number;
  isNext: boolean;
}

interface IdleStretch extends Span {
  gpu: IdleGpu;
}

interface IdleMoment {
  gpu: IdleGpu;
  time: number;
}

/** The samples of the threads. */
interface Samples extends Spans {
  processes: Float64Array;
  threads: Float64Array;
  stacks: Float64Array;
  states: Float64Array;
  awaitsThread: Float64Array;
}

interface LoopData {
  pid: number;
  count: number;
  /** The number of the first step, in the whole run. */
  firstNumber: number;
  /** How many of the first steps are warm-up. */
  warmUp: number;
  /** Whether the steps are most of what the program did with the GPU. */
  dominant: boolean;
}

interface Loop extends LoopData, Spans {
  /** Each step's length, without the time that was not recorded. */
  times: Float64Array;
  typical: number;
}

interface GroupData {
  process: number;
  name: string;
  rank: number;
  kind: "device" | "curves" | "process" | "thread" | "condition";
  /** Of the device or the thread. */
  id: number;
}

interface TrackData {
  group: number;
  name: string;
  rank: number;
  /** Of ranges, in `texts`. */
  domain: number;
  count: number;
  quantity: Quantity | null;
}

interface ProcessData {
  name: string;
  rank: number | null;
  pid: number;
  host: string;
  lifetime: number;
  hasCalls: boolean;
  /** Whether it passes the export's filter. */
  included: boolean;
}

interface ReadingData {
  memory: {
    count: number;
    spaces: { process: number; device: number | null; kind: string; isStatic: boolean }[];
  } | null;
  conditions: {
    count: number;
    gpus: { name: string; order: number }[];
    /** The words for each bit of a sample's `throttles`; empty for one that is no throttling. */
    throttles: string[];
  } | null;
  unifiedKinds: string[];
  migrationCauses: string[];
}

/** As MemoryEvent in lib/export/html/readings.cpp, in order of time within each process. */
type MemoryEvents = Record<
  "starts" | "spaces" | "operations" | "addresses" | "bytes" | "pools" | "poolBytes" | "reserves",
  Float64Array
>;

/** As ConditionRecord; -1 where there is no value. */
type Conditions = Record<
  | "starts"
  | "gpus"
  | "smClocks"
  | "memoryClocks"
  | "temperatures"
  | "power"
  | "throttles"
  | "others",
  Float64Array
>;

interface Measure {
  metric: string;
  label: string;
  unit: string;
}

type Measured = [measure: number, value: number | string | null];

interface TimelineData {
  duration: number;
  /** The window that was exported. */
  from: number;
  until: number | null;
  /** Whether any events were merged with their neighbours. */
  merged: boolean;
  /** Null if the page lacks some of what explains idle time. */
  idle: IdleData | null;
  loop: LoopData | null;
  owners: Owners;
  texts: string[];
  typeCount: number;
  pathCount: number;
  stackCount: number;
  processes: ProcessData[];
  groups: GroupData[];
  tracks: TrackData[];
  details: Pair[][];
  readings: ReadingData;
  measures: Measure[];
  /** The metrics of single launches, and the values in a kernel's sections that its shape gives. */
  launches: Measured[][];
  shapes: Measured[][];
  /** Each is false if there were too many for a page. */
  hasEveryCounter: boolean;
  hasEveryShape: boolean;
}

interface EventType {
  category: Category;
  name: string;
  label: string;
  fill: string;
  ink: string;
  /** The name as tables show it. */
  rowName: string;
  /** The bits of TRAIT. */
  traits: number;
  instant: boolean;
  timed: boolean;
  /** Of a call, the CAUSE of idle time in it. Of a migration, one of `migrationCauses`. */
  cause: number;
  unifiedKind: number;
  /** Of a kernel, 1 + its place in `shapes`; otherwise 0. */
  shape: number;
  /** Of a kernel: the same for launches whose counters may be averaged. */
  shapeText: string;
  /** More than 1 for a batch of copies. */
  count: number;
  details: Pair[];
}

/** Events that do not overlap, in order of time, as columns. */
interface Lane extends Spans {
  kind: LaneKind;
  group: number;
  name: string;
  domain: number;
  types: Uint32Array;
  correlations: Float64Array;
  paths: Uint32Array;
  stacks: Uint32Array;
  /** Bytes or faults; of a kernel, 1 + its place in `launches`. */
  amounts: Float64Array;
  /** How many further events were merged into this one. */
  merged: Float64Array;
  /** The busy time before each event, and after the last. */
  busyBefore: Float64Array;
  /** The same for the number of events that match the search, while there is one. */
  matchesBefore: Uint32Array | null;
}

/** Values that each hold for a span of time. The spans are in order and do not overlap. */
interface Curve {
  starts: Float64Array;
  ends: Float64Array;
  values: Float64Array;
  /** The integral of the values, and the time that has a value, before each span. */
  areaBefore: Float64Array;
  timeBefore: Float64Array;
  top: number;
  quantity: Quantity;
}

interface Row {
  name: string;
  rank: number;
  lanes: Lane[];
  curve: Curve | null;
}

interface Group extends GroupData {
  rows: Row[];
  collapsed: boolean;
}

/** For each stack or path: its bits of OWNER, its operator, and the one that ends in that. */
interface OperatorColumns {
  traits: Float64Array;
  operators: Float64Array;
  places: Float64Array;
}

interface Model {
  data: TimelineData;
  types: EventType[];
  /** Each path's parent; its names and its domain are in `data.texts`. Path 0 stands for no range. */
  paths: OperatorColumns & Record<"parents" | "names" | "rowNames" | "domains", Float64Array>;
  /**
   * Each stack's caller, innermost frame and user line. `tags` has the operator or module that the
   * frame is a call of. Stack 0 stands for none.
   */
  stacks: OperatorColumns & Record<"callers" | "texts" | "lines" | "tags", Float64Array>;
  samples: Samples;
  memory: MemoryEvents;
  conditions: Conditions;
  loop: Loop | null;
  /** As they are shown. A lane's `group` is an index into `data.groups` instead. */
  groups: Group[];
  lanes: Lane[];
  /** The mean of every device's busy curve. */
  busy: Curve | null;
}

interface EventRef {
  lane: Lane;
  index: number;
}

/** One horizontal strip of the timeline: a group's heading, a lane or a curve. */
interface Strip {
  top: number;
  height: number;
  label: string;
  group: Group;
  lane?: Lane;
  curve?: Curve;
  /** Whether a row ends below it. */
  last: boolean;
}

/** What the tabs show. Each that is absent or empty has its default. */
interface Choices {
  tab?: string;
  sort?: string;
  /** Whose sections are shown. */
  kernel?: string;
  /** Of the flame graph: its time, its grouping, and the path of the box that is widened. */
  of?: string;
  by?: string;
  under?: string;
}

interface Grouping {
  title: string;
  /** The groups that work with this stack and path belongs to, outermost first. */
  labels(model: Model, stack: number, path: number): string[];
  applies(model: Model): boolean;
}

interface Finder {
  /** Whether events have this name. */
  has(name: string): boolean;
  /** Searches, and shows the span's first match. */
  find(query: string): void;
  showIdle(moment: IdleMoment): void;
  /** Null if the row's step is not one of the strip's. */
  stepAction(step: number, pid: Cell | undefined): (() => void) | null;
  /** Absent if the page has no such tab. */
  titleOf(tab: string): string | undefined;
  openTab(choices: Choices): void;
}
