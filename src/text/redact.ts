const MASK = "***";

/** Fields that are secret whole: debug level prints every raft request in `raftReq`, values and password hashes too. */
const SECRET_FIELD = /("(?:raftReq|jwt|(?:simple-|discovery-)?token|[\w-]{0,40}password)"\s*:\s*")(?:[^"\\]|\\.)*/gi;
const SECRET_VARIABLE = /((?:PASSWORD|TOKEN|SECRET)\w*"\s*,\s*"variable-value"\s*:\s*")(?:[^"\\]|\\.)*/g;
const SECRET_FLAG = /((?:password|auth-token|secret|ETCDCTL_USER)(?:=|"\s*,\s*"(?!-)(?=[^"]*"\s*[,\]])))[^\s"]+/gi;
const SPACED_FLAG = /(--[\w-]{0,40}password +)(?!-)[^\s"]+/g;
const USER_FLAG = /(--[\w-]{0,40}user(?:[= ]|", ?")[^\s":]{1,200}:)[^\s"]+/g;
const URL_PASSWORD = /(:\/\/[^\s/:@"]{1,200}:)[^\s/@"]{1,200}@/g;
const BARE_TOKEN =
  /\b(Bearer |Authorization: Basic |auth token: |deleting token |, token is |simple_token: ?)[\w.~+/=-]+/g;
const JWT = /\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g;
const PROTO_SECRET = /\b(?:simple_token|token|password|hashedPassword|value|Val|PrevValue)(?:\\+")?: ?(\\*)"/g;

/** Protobuf text sits inside a JSON or Go string, so its closing quote is the next one escaped as deeply as its opening one. */
function maskProtoStrings(text: string): string {
  let masked = "";
  let done = 0;
  for (const match of text.matchAll(PROTO_SECRET)) {
    if (match.index < done) continue;
    const depth = match[1]?.length ?? 0;
    const from = match.index + match[0].length;
    masked += text.slice(done, from) + MASK;
    done = closingQuote(text, from, depth);
  }
  return masked + text.slice(done);
}

function closingQuote(text: string, from: number, depth: number): number {
  for (let quote = text.indexOf('"', from); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let slashes = 0;
    while (quote - slashes > from && text[quote - slashes - 1] === "\\") slashes++;
    if (slashes % (2 * depth + 2) === depth) return quote - depth;
  }
  return text.length;
}

/** Masks auth tokens, passwords and stored values. Key names stay: they are what the operator came for. */
export function redact(text: string): string {
  return maskProtoStrings(text.replace(SECRET_FIELD, `$1${MASK}`))
    .replace(SECRET_VARIABLE, `$1${MASK}`)
    .replace(SECRET_FLAG, `$1${MASK}`)
    .replace(SPACED_FLAG, `$1${MASK}`)
    .replace(USER_FLAG, `$1${MASK}`)
    .replace(URL_PASSWORD, `$1${MASK}@`)
    .replace(BARE_TOKEN, `$1${MASK}`)
    .replace(JWT, MASK);
}
