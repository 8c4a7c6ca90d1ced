import { type Found, findRecord } from "../wrappers/find-record.ts";
import { prefixWriter } from "../wrappers/prefix.ts";
import { sectionOf } from "../wrappers/stream-names.ts";
import { addPiece, joinedText, type SplitLine, type SplitLines } from "./cri.ts";
import type { Line } from "./line.ts";

export interface JoinerState {
  readonly split: SplitLines;
  /** An unfinished JSON record, and the lines after it that may be its continuation. */
  wrapped: Line[];
  wrappedLength: number;
  /** The column at which the last wrapped record was broken. */
  wrapWidth: number | null;
}

export interface JoinerHandler {
  read(line: Line, found: Found): void;
  /** A split line that grew past the limit, or whose last piece never came. */
  lost(reason: "too-long" | "unfinished"): void;
}

/** A record wrapped at 80 columns, or printed a field to a line, stays within these. */
const MAX_WRAPPED_LINES = 128;
const MAX_WRAPPED_LENGTH = 32 * 1024;
/** A program that counts bytes breaks a line early for each `µ` in it. */
const WIDTH_TOLERANCE = 2;
const MAX_OPEN_SPLITS = 8;
const FINAL_PIECE = /^(.{0,600}?\d\d(?:Z|:\d\d) std(?:out|err) )F(?: |$)/s;

export function newJoinerState(): JoinerState {
  return { split: new Map(), wrapped: [], wrappedLength: 0, wrapWidth: null };
}

function splitKey(prefix: string): string {
  return `${prefixWriter(prefix)} ${prefix.includes("stdout") ? "stdout" : "stderr"}`;
}

function opensRecord(found: Found): boolean {
  return found.kind === "record" && (found.record.intact || found.record.text.startsWith("{"));
}

/** `jq` and the cloud providers' tools give a record's opening a line of its own. */
function isOpeningBrace(found: Found): boolean {
  return found.kind === "text" && found.text.length < 100 && /^\s*\[?\{\s*$/.test(found.text);
}

/**
 * A terminal breaks every line at one column, and `jq` breaks between fields: both lose nothing. Mail and documents
 * break at spaces and drop them, and how many there were cannot be known.
 */
function isExactWrap(pieces: readonly string[], lastWidth: number | null): boolean {
  const broken = pieces.slice(0, -1);
  if (isOpeningBrace(findRecord(pieces[0] ?? "")) || broken.every((piece) => piece.endsWith(" "))) return true;
  const widths = broken.map((piece) => piece.length);
  if (widths.length === 1 && lastWidth !== null) widths.push(lastWidth);
  return Math.max(...widths) - Math.min(...widths) <= WIDTH_TOLERANCE;
}

/** A record that was printed a field to a line says nothing line by line, so what there is of it is joined. */
function cutSpreadRecord(lines: readonly Line[]): Line | null {
  const [first] = lines;
  if (!first || !isOpeningBrace(findRecord(first.text))) return null;
  const text = lines.map((line) => line.text).join("");
  return findRecord(text).kind === "record" ? { ...first, text } : null;
}

/** Puts back together the lines that a container runtime split, a terminal wrapped, or `jq` spread out. */
export class LineJoiner {
  constructor(
    private readonly state: JoinerState,
    private readonly handler: JoinerHandler,
  ) {}

  get hasOpenPieces(): boolean {
    return this.state.split.size > 0;
  }

  hasPiecesFor(key: string): boolean {
    return this.state.split.has(key);
  }

  takePiece(key: string, bytes: Uint8Array, first: Omit<SplitLine, "pieces">, isLast: boolean): void {
    const { split } = this.state;
    if (!split.has(key) && split.size >= MAX_OPEN_SPLITS) this.abandonPieces();
    addPiece(split, key, bytes, first);
    const whole = split.get(key);
    if (!isLast || !whole) return;
    split.delete(key);
    this.readJoined(whole);
  }

  take(line: Line): void {
    const found = findRecord(line.text, this.hasOpenPieces ? this.continuesSplitLine : undefined);
    if (found.kind === "piece") {
      const first = { prefix: found.prefix, number: line.number, offset: line.offset };
      this.takePiece(splitKey(found.prefix), Buffer.from(found.payload), first, found.isLast);
      return;
    }
    if (this.state.wrapped.length > 0) {
      if (!opensRecord(found) && !isOpeningBrace(found) && sectionOf(line.text) === null) {
        this.continueWrapped(line, found);
        return;
      }
      this.flushWrapped();
    }
    const isUnfinished =
      found.kind === "record" ? !found.record.intact && found.rest === "" && opensRecord(found) : isOpeningBrace(found);
    if (isUnfinished) this.continueWrapped(line, found);
    else this.handler.read(line, found);
  }

  private readonly continuesSplitLine = (text: string): Found | null => {
    const [opening, prefix = ""] = FINAL_PIECE.exec(text) ?? [];
    if (!opening || !this.hasPiecesFor(splitKey(prefix))) return null;
    return { kind: "piece", prefix, payload: text.slice(opening.length), isLast: true };
  };

  private readJoined(split: SplitLine): void {
    const text = joinedText(split);
    if (text === null) {
      this.handler.lost("too-long");
      return;
    }
    this.flushWrapped();
    const line = { text: `${split.prefix}F ${text}`, frameTime: "", number: split.number, offset: split.offset };
    this.handler.read(line, findRecord(line.text));
  }

  private continueWrapped(line: Line, seen: Found): void {
    const { state } = this;
    state.wrapped.push(line);
    state.wrappedLength += line.text.length;
    const [first = line] = state.wrapped;
    if (state.wrapped.length > 1 && /\},?$/.test((seen.kind === "text" ? seen.text : line.text).trimEnd().slice(-2))) {
      const pieces = state.wrapped.map(({ text }) => text);
      const isExact = isExactWrap(pieces, state.wrapWidth);
      const whole = { ...first, text: pieces.join(isExact ? "" : " ") };
      const found = findRecord(whole.text);
      if (found.kind === "record" && found.record.intact) {
        state.wrapped = [];
        state.wrappedLength = 0;
        state.wrapWidth = pieces.length > 2 || isExact ? first.text.length : state.wrapWidth;
        this.handler.read(whole, isExact ? found : { ...found, record: { ...found.record, intact: false } });
        return;
      }
    }
    if (state.wrapped.length >= MAX_WRAPPED_LINES || state.wrappedLength > MAX_WRAPPED_LENGTH) this.flushWrapped();
  }

  /** Gives up waiting for a continuation: each held line is read as it stands. */
  flushWrapped(): void {
    const lines = this.state.wrapped;
    this.state.wrapped = [];
    this.state.wrappedLength = 0;
    const cut = cutSpreadRecord(lines);
    if (cut) this.handler.read(cut, findRecord(cut.text));
    else for (const line of lines) this.handler.read(line, findRecord(line.text));
  }

  /** Reads what there is of the lines whose last piece never came. */
  abandonPieces(): void {
    const open = [...this.state.split.values()];
    this.state.split.clear();
    for (const split of open) {
      const text = joinedText(split);
      if (text !== null && findRecord(text).kind === "record") this.readJoined(split);
      else this.handler.lost(text === null ? "too-long" : "unfinished");
    }
  }
}
