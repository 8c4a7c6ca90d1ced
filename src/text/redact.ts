const MASK = "***";

/** Fields that are secret whole: debug level prints every raft request in `raftReq`, values and password hashes too. */
const SECRET_FIELD = /("(?:raftReq|jwt|(?:simple-|discovery-)?token|[\w-]{0,40}password)"\s*:\s*")(?:[^"\\]|\\.)*/gi;
const SECRET_VARIABLE = /((?:PASSWORD|TOKEN|SECRET)\w*"\s*,\s*"variable-value"\s*:\s*")(?:[^"\\]|\\.)*/g;
/** A value without quotes. It takes each escape whole, so that masking it never breaks the JSON string around it. */
const WORD = String.raw`(?:[^\s"\\]|\\.)+`;
const SECRET_NAME = "(?:password|token|secret(?:[-_]access)?(?:[-_]key)?|certificate-key|ETCDCTL_USER)";
const SECRET_FLAG = new RegExp(
  String.raw`(${SECRET_NAME}=(?!\\*")|-${SECRET_NAME}"\s*,\s*"(?!-)(?=[^"]*"\s*[,\]])|--[\w-]{0,40}${SECRET_NAME} +(?!-))${WORD}`,
  "gi",
);
const USER_FLAG = new RegExp(String.raw`(--[\w-]{0,40}user(?:[= ]|", ?")[^\s":]{1,200}:)${WORD}`, "g");
const URL_PASSWORD = /(:\/\/[^\s/:@"]{1,200}:)[^\s/@"]{1,200}@/g;
const BARE_TOKEN =
  /\b(Bearer |Authorization: Basic |auth token: |deleting token |, token is |simple_token: ?)[\w.~+/=-]+/g;
const JWT = /\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g;
/** A quoted value in protobuf's text or in klog's. A quote that ends a JSON string opens none. */
const QUOTED_SECRET = String.raw`(?:simple_token|token|password|hashedPassword|value|Val|PrevValue)(?:(?:\\+")?: ?|=)(?!"(?:,"|[\]}]))`;
/** A key is kept as it is, whatever it holds. It is quoted in protobuf's text, and stands raw in a trace. */
const QUOTED_KEY = "(?<key>key|range_end):";
const RAW_KEY = '(?<rawKey>(?:[{ ]key|range_begin|range_end):[^"]{1,2000}?; (?=range_end:|req_size:|response_|}))';
const QUOTED = new RegExp(String.raw`\b(?:${QUOTED_SECRET}|${QUOTED_KEY})(?<escapes>\\*)"|${RAW_KEY}`, "g");
/** Nearly every line has none of these, and is done after this one look. */
const MAY_HOLD_SECRET =
  /passw|token|secret[-_="]|certificate-key|user|jwt|raftReq|val(?:ue)?[\\":=]|bearer |basic |eyJ|:\/\/[^\s/"]{1,400}@/i;

/** Protobuf text sits inside a JSON or Go string, so its closing quote is the next one escaped as deeply as its opening one. */
function closingQuote(text: string, from: number, depth: number): number {
  for (let quote = text.indexOf('"', from); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let slashes = 0;
    while (quote - slashes > from && text[quote - slashes - 1] === "\\") slashes++;
    if (slashes % (2 * depth + 2) === depth) return quote - depth;
  }
  return text.length;
}

function maskUnquoted(text: string): string {
  return text
    .replace(SECRET_FLAG, `$1${MASK}`)
    .replace(USER_FLAG, `$1${MASK}`)
    .replace(URL_PASSWORD, `$1${MASK}@`)
    .replace(BARE_TOKEN, `$1${MASK}`)
    .replace(JWT, MASK);
}

/** Masks auth tokens, passwords and stored values. Key names stay: they are what the operator came for. */
export function redact(line: string): string {
  if (!MAY_HOLD_SECRET.test(line)) return line;
  const text = line.replace(SECRET_FIELD, `$1${MASK}`).replace(SECRET_VARIABLE, `$1${MASK}`);
  let masked = "";
  let done = 0;
  QUOTED.lastIndex = 0;
  for (let match = QUOTED.exec(text); match; match = QUOTED.exec(text)) {
    const { key, rawKey, escapes = "" } = match.groups ?? {};
    const from = match.index + match[0].length;
    const to = rawKey ? from : closingQuote(text, from, escapes.length);
    // A key with no end is none, and must not shield the rest of the line.
    if (key && to === text.length) continue;
    masked += maskUnquoted(text.slice(done, match.index)) + match[0] + (key || rawKey ? text.slice(from, to) : MASK);
    done = to;
    QUOTED.lastIndex = to;
  }
  return masked + maskUnquoted(text.slice(done));
}
