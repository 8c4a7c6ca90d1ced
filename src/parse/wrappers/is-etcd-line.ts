import { bareRecord, type LogRecord } from "../formats/record.ts";

/** The folders of etcd's source that write to its log. Other programs use zap and capnslog too. */
const ETCD_UNIT =
  /^(?:etcd(?:server|main|http)|embed\b|raft(?:http)?\b|mvcc|v[23](?:rpc|compactor|http|store|discovery|alarm|@v3\.\d+\.\d+\/(?:raft|node|log))|traceutil|api\/capability)/;
/** The rest of them, whose names any program might use. */
const COMMON_UNIT =
  /^(?:wal|snap|membership|backend|auth|lease|fileutil|osutil|netutil|flags|pkg\/|compactor|txn|apply|storage|schema|cindex|bbolt|zapgrpc)/;
/** Pieces that only etcd's own records hold, however their quotes are written. */
const ETCD_TEXT =
  /took too long(?:\W{1,8}took| \()|slow fdatasync\W{1,8}took|trace\[\d+\] |(?:local-member-id|expected-duration|response type)\W{0,8}:|\b(?:etcdserver|etcdmain|embed|wal|mvcc|rafthttp|traceutil|v3rpc)\/\w+\.go:\d+[\\"'”&]|\d [CEWNI] \W{0,8}(?:etcdserver|etcdmain|embed|wal|mvcc|rafthttp)[\w/]{0,30}: /;
const CLIENT_UNIT = /retry_interceptor\.go|^clientv3\/|^v3(?:@[^/]*)?\/(?:client|maintenance|watch|lease)\.go/;

/** kube-apiserver, k3s and etcdctl log their retries in the same shape as the server. */
export function isClientRecord({ message, unit, fields }: LogRecord): boolean {
  if (message === "retrying of unary invoker failed" || CLIENT_UNIT.test(unit)) return true;
  const logger = fields.text("logger");
  return logger === "client" || logger === "etcd-client";
}

/** Whether a record shows its writer to be etcd. `isKnown`: a rule knows the message. */
export function provesEtcd({ unit, fields, intact }: LogRecord, isKnown: boolean, writerName: string): boolean {
  if (ETCD_UNIT.test(unit) || fields.has("local-member-id")) return true;
  if (!intact && writerName.endsWith(" etcd")) return true;
  const isCommonUnit = COMMON_UNIT.test(unit);
  const mayBeEtcd = writerName === "" || /etcd|k3s/.test(writerName);
  return mayBeEtcd ? isKnown || isCommonUnit : isKnown && (isCommonUnit || unit === "");
}

/** Text that was not read as a record, but holds a piece of one, is damage rather than another program's line. */
export function holdsEtcdText(text: string): boolean {
  return ETCD_TEXT.test(text) && !/retry_interceptor|etcd-client/.test(text);
}

export interface BareLine {
  readonly prefix: string;
  readonly record: LogRecord;
  /** `crash`: any Go program could have written it. `possible`: it is etcd's only if a rule knows it. */
  readonly claim: "certain" | "crash" | "possible";
}

const MAX_BARE_PREFIX = 600;
/** Without a process ID, only a zone or year and the host may stand between the time and the program's name. */
const JOURNAL_PREFIX =
  /\d\d:\d\d\S{0,20} (?:(?:\S{0,99}[^\s:] +){0,4}(?:\S{0,99}\/)?etcd\d?\[\d+\]|(?:[A-Z\d+-]{2,6} )?\S{0,253} +(?:\S{0,99}\/)?etcd\d?): /;
const ONLY_ETCD_SAYS =
  /(?<=^|\s)(?:etcd Version: \d|raft\.node: [0-9a-f]+ |[0-9a-f]{12,16} became [a-z-]+ at term|(?:read-only range )?request "(?:key|header):|sync duration of \d|\[WARNING\] Deprecated '--logger)/;
const GO_CRASH =
  /(?<=^|\s)(?:panic: |fatal error: |unexpected fault address |flag provided but not defined: |flag needs an argument: |invalid (?:boolean )?value ")/;

/** Splits a line that opens none of etcd's formats: the journal's bare messages, Go's panics and flag errors. */
export function readBareLine(text: string): BareLine {
  const head = text.slice(0, MAX_BARE_PREFIX);
  const split = (at: number, claim: BareLine["claim"]): BareLine => ({
    prefix: text.slice(0, at),
    record: bareRecord(text.slice(at).trim()),
    claim,
  });
  const journal = JOURNAL_PREFIX.exec(head);
  if (journal) return split(journal.index + journal[0].length, "certain");
  const etcd = ONLY_ETCD_SAYS.exec(head);
  if (etcd) return split(etcd.index, "certain");
  const crash = GO_CRASH.exec(head);
  return crash ? split(crash.index, "crash") : split(0, "possible");
}

const GO_STACK_LINE =
  /(?:^|\s)(?:goroutine \d+ \[|\[signal SIG|created by [\w./-]+\.|\S+\.(?:go|s):\d+(?: \+0x[\da-f]+)?\s*$|(?:panic|[\w./@-]+\.[\w.*()[\]]+)\([{}\s,?.\da-fx]*\)\s*$)/;
/** Empty, but for the time that a runtime or an export puts on every line. */
const BLANK_LINE = /^[\d\s:.,/TZ+-]*(?:std(?:out|err) F\s*)?$/;
const MAX_STACK_LINE_LENGTH = 400;

/** In a log that is newest first, a panic's stack stands above it, and is no sign of another program. */
export function suggestsOtherProgram(text: string): boolean {
  return !BLANK_LINE.test(text) && (text.length > MAX_STACK_LINE_LENGTH || !GO_STACK_LINE.test(text));
}
