import { clip } from "../text/safe.ts";

/** What the protobuf text of a request says. */
export interface RequestText {
  readonly operation: string;
  readonly isWrite: boolean;
  readonly key: string | null;
  /** The sizes of the values put, added up. */
  readonly valueBytes: number | null;
  readonly user: string | null;
}

/** A transaction of 128 operations stays far below this. */
const MAX_TEXT_LENGTH = 256 * 1024;
const MAX_KEY_LENGTH = 1024;

/** Strings are matched whole, so that a key which holds `<`, `{` or a field's name is never read as structure. */
const TOKEN =
  /\b(?:(key|range_end|username):\s?"([^"\\]*(?:\\.[^"\\]*)*)"|value_size:\s?(\d+)|(?:request_)?(put|delete_range|compare|failure|compaction|alarm|authenticate|(?:lease|auth|cluster|downgrade)_[a-z_]{1,40}):\s?[<{]|(mod_revision:\s?0|(?:count_only|serializable):\s?true)\b)|"[^"\\]*(?:\\.[^"\\]*)*"?/g;
const ESCAPE = /\\(?:([0-7]{1,3})|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))/gs;
const ESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

function utf8Bytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Undoes Go's and protobuf's quoting. Their escapes stand for bytes, so several may make one character. */
export function unescapeBytes(quoted: string): string {
  if (!quoted.includes("\\")) return quoted;
  const bytes = utf8Bytes(quoted).replace(
    ESCAPE,
    (_, octal?: string, hex?: string, short?: string, long?: string, letter = "") => {
      if (octal) return String.fromCharCode(Number.parseInt(octal, 8) & 0xff);
      if (hex) return String.fromCharCode(Number.parseInt(hex, 16));
      const code = short ?? long;
      if (code) return utf8Bytes(String.fromCodePoint(Math.min(0x10ffff, Number.parseInt(code, 16))));
      return ESCAPED[letter] ?? letter;
    },
  );
  return Buffer.from(bytes, "latin1").toString();
}

/** A later page of a list starts at the last key of the page before. It is still a list of the prefix that `rangeEnd` closes. */
export function scopeOf(key: string, rangeEnd: string): string | null {
  const last = rangeEnd.charCodeAt(rangeEnd.length - 1);
  const prefix = last > 0 ? rangeEnd.slice(0, -1) + String.fromCharCode(last - 1) : key;
  return clip(key.startsWith(prefix) ? prefix : key, MAX_KEY_LENGTH) || null;
}

export function readRequestText(whole: string): RequestText {
  const text = whole.length > MAX_TEXT_LENGTH ? whole.slice(0, MAX_TEXT_LENGTH) : whole;
  let key: string | null = null;
  let rangeEnd = "";
  let user: string | null = null;
  let valueBytes: number | null = null;
  let write: string | null = null;
  let compares = false;
  let flags = "";
  TOKEN.lastIndex = 0;
  for (let token = TOKEN.exec(text); token; token = TOKEN.exec(text)) {
    const [, field, quoted = "", size, message, flag] = token;
    if (field === "key") key ??= unescapeBytes(quoted);
    else if (field === "range_end") rangeEnd ||= unescapeBytes(quoted);
    else if (field) user = unescapeBytes(quoted);
    else if (size && write) valueBytes = (valueBytes ?? 0) + Number(size);
    else if (flag) flags += flag[0];
    else if (message === "compare") compares = true;
    else if (message === "failure") {
      // Kubernetes only rereads the key there.
      if (write) break;
    } else if (message) write ??= message;
  }
  const operation = write ? writeOperation(write, compares, flags) : readOperation(key, rangeEnd, compares, flags);
  return { operation, isWrite: write !== null, key: key === null ? null : scopeOf(key, rangeEnd), valueBytes, user };
}

/** `flags` holds m for `mod_revision:0`, c for `count_only` and s for `serializable`. */
function writeOperation(message: string, compares: boolean, flags: string): string {
  if (message === "delete_range") return "delete";
  if (message === "compaction") return "compact";
  if (message !== "put") return message.replaceAll("_", " ");
  if (!compares) return "put";
  return flags.includes("m") ? "create" : "update";
}

function readOperation(key: string | null, rangeEnd: string, compares: boolean, flags: string): string {
  if (compares) return "txn";
  if (flags.includes("c")) return "count";
  if (rangeEnd) return "list";
  return key === null && flags.includes("s") ? "health probe" : "get";
}

/** The whole number after `label`, looking from the end: a transaction's total size follows those of its parts. */
export function numberAfter(text: string, label: string): number | null {
  const at = text.lastIndexOf(label);
  const value = at < 0 ? Number.NaN : Number.parseInt(text.slice(at + label.length, at + label.length + 16), 10);
  return Number.isNaN(value) ? null : value;
}
