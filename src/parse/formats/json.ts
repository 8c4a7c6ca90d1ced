const BACKSLASH = 92;
const ESCAPE = /\\(?:u([0-9a-fA-F]{4})|(.))/gs;
const ESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };

/** etcd's longest record has about 50. */
const MAX_FIELDS = 256;
/** Without a limit, each of many unclosed objects on one line would be scanned to the line's end. */
const MAX_DEPTH = 8;
/** A longer line may be an array of records, and `JSON.parse` would scan all that follows each of them. */
const MAX_PARSED_LENGTH = 16 * 1024;

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*){0,500000}"`;
const nested = (depth: number): string =>
  String.raw`[[{][^"[\]{}]*(?:(?:${STRING}${depth > 1 ? `|${nested(depth - 1)}` : ""})[^"[\]{}]*){0,100000}[\]}]`;
/** A name, its value, and the comma or brace after it. */
const FIELD = new RegExp(
  String.raw`\s*(${STRING})\s*:\s*(${STRING}(?=\s*(?:[,}]|$))|${nested(MAX_DEPTH)}|[^\s"[\]{},]+(?=\s*[,}]))\s*([,}]|$)`,
  "sy",
);

/** The inside of a JSON string. Unlike `JSON.parse`, it accepts one that is cut short or holds raw control characters. */
export function unescapeJson(raw: string): string {
  if (!raw.includes("\\")) return raw;
  return raw.replace(ESCAPE, (_, code: string | undefined, letter: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPED[letter] ?? letter),
  );
}

/** The index of the first quote from `from` that no backslash escapes, or -1. */
export function findClosingQuote(text: string, from: number): number {
  let quote = text.indexOf('"', from);
  while (quote > 0 && text.charCodeAt(quote - 1) === BACKSLASH) {
    let before = quote - 2;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) break;
    quote = text.indexOf('"', quote + 1);
  }
  return quote;
}

/** The top-level fields of one JSON object. */
export class Fields {
  constructor(
    private readonly values: Readonly<Record<string, unknown>>,
    /** The object as written, up to the damage if it has any. */
    readonly json: string,
    /** Whether the closing brace was reached. If not, the fields before the damage are still readable. */
    readonly intact: boolean,
  ) {}

  with(name: string, value: string): Fields {
    return new Fields({ ...this.values, [name]: value }, this.json, this.intact);
  }

  has(name: string): boolean {
    return this.values[name] !== undefined;
  }

  value(name: string): unknown {
    return this.values[name];
  }

  /** A string's content, or the JSON of anything else. The strings in an array are not escaped again. */
  text(name: string): string | null {
    const value = this.values[name];
    if (typeof value === "string") return value;
    if (value === undefined) return null;
    const strings = this.list(name);
    return strings.length > 0 ? `["${strings.join('","')}"]` : shallowJson(value);
  }

  number(name: string): number | null {
    const value = this.values[name];
    const number = typeof value === "number" || (typeof value === "string" && value) ? Number(value) : Number.NaN;
    return Number.isFinite(number) ? number : null;
  }

  /** An array of strings. Anything else gives an empty one. */
  list(name: string): readonly string[] {
    const value = this.values[name];
    return Array.isArray(value) && value.every((item) => typeof item === "string") ? value : [];
  }
}

export const NO_FIELDS = new Fields({}, "", true);

function shallowJson(value: unknown): string | null {
  try {
    return JSON.stringify(value);
  } catch {
    // It is nested deeper than the stack allows.
    return null;
  }
}

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Reads field by field from the name at `from`, for an object that is cut, malformed or followed by other text. */
export function salvageFields(text: string, from: number, start = from): Fields {
  const values: Record<string, unknown> = Object.create(null);
  let end = from;
  let separator = ",";
  for (let count = 0; separator === "," && count < MAX_FIELDS; count++) {
    FIELD.lastIndex = end;
    const [field, name = "", value = "", after = ""] = FIELD.exec(text) ?? [];
    if (!field) break;
    values[name.slice(1, -1)] ??= value[0] === '"' ? unescapeJson(value.slice(1, -1)) : (parseJson(value) ?? value);
    end += field.length;
    separator = after;
  }
  return new Fields(values, text.slice(start, end), separator === "}");
}

/** Adds the string at which the damage begins, as far as it goes, if it has this name. Half a number would mislead. */
export function withCutField(fields: Fields, json: string, name: string): Fields {
  const opening = `"${name}":"`;
  if (!json.startsWith(opening, fields.json.length)) return fields;
  const from = fields.json.length + opening.length;
  const quote = findClosingQuote(json, from);
  const isWhole = quote >= 0 && !/\w/.test(json[quote + 1] ?? "");
  // less marks the cut with ">". A quote that lost its backslash does not end the text.
  const text = isWhole ? json.slice(from, quote) : `${json.slice(from).replace(/>$/, "")}…`;
  return fields.with(name, unescapeJson(text));
}

/** The object that opens at `brace`. */
export function readFields(text: string, brace: number): Fields {
  const json = brace === 0 ? text : text.slice(brace);
  const values = json.length <= MAX_PARSED_LENGTH && json.endsWith("}") ? parseJson(json) : undefined;
  return values ? new Fields(values as Record<string, unknown>, json, true) : salvageFields(text, brace + 1, brace);
}
