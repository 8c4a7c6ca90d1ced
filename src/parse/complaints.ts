/** What other programs say of etcd. It matters where etcd's own lines stop, or never come. */

import { omit } from "es-toolkit";
import type { Complaint, InputEvent } from "./events.ts";
import type { LogRecord } from "./formats/record.ts";
import { quoted, quotedEnds } from "./messages/row.ts";

export interface ComplaintsState {
  /** The gravest since etcd's last line, and of those the latest. */
  latest: (Complaint & { readonly gravity: number }) | null;
  /** The calls that failed since etcd's last line. */
  failedCalls: number;
  sawEtcd: boolean;
  sawStartScript: boolean;
  /** The text of what was last reported. Undefined until etcd or a complaint has been seen. */
  reported: string | null | undefined;
}

const GRAVITY = { remark: 0, failure: 1, fatal: 2 } as const;
/** A healthy apiserver retries the odd call, and an idle etcd may log nothing for minutes after it. */
const MIN_FAILED_CALLS = 3;
const BITNAMI_SCRIPT = /\betcd \d\d:\d\d:\d\d\.\d+ +(INFO|WARN|ERROR) +==> (.{1,1000})/;
/** With authentication off, the script warns of that at every start. */
const SCRIPT_REMINDER = /For safety reasons/;
/** How etcdctl ends, when the script has called it. */
const ETCDCTL_ERROR = /(?:^|std(?:out|err) F )Error: +(.{1,1000})/;
const TALOS = /\[talos\] (.{1,1000})/;
/** k3s and Talos retry these for ever, and log them as no error. */
const ETCDS_REFUSAL = /etcdserver: |not a member of the etcd cluster|NOSPACE|CORRUPT/;

export function newComplaintsState(): ComplaintsState {
  return { latest: null, failedCalls: 0, sawEtcd: false, sawStartScript: false, reported: undefined };
}

function complain(state: ComplaintsState, complaint: Complaint, gravity: number): void {
  // Beside etcd's own lines, only a failure is worth a word.
  if (gravity >= (state.latest?.gravity ?? (state.sawEtcd ? GRAVITY.failure : GRAVITY.remark)))
    state.latest = { ...complaint, gravity };
}

export function noteEtcdLine(state: ComplaintsState): void {
  state.sawEtcd = true;
  state.latest = null;
  state.failedCalls = 0;
}

export function noteClientLine(state: ComplaintsState, { fields }: LogRecord): void {
  const error = fields.text("error")?.replace(/^rpc error: code = (\w+) desc = /, "$1: ");
  if (!error) return;
  const isFailure = /^(?:DeadlineExceeded|Unavailable)/.test(error) && ++state.failedCalls >= MIN_FAILED_CALLS;
  const complaint = { from: "client", text: quotedEnds(error), target: quoted(fields.text("target")) } as const;
  complain(state, complaint, isFailure ? GRAVITY.failure : GRAVITY.remark);
}

function noteScriptLine(state: ComplaintsState, text: string): void {
  const [, level, said] = BITNAMI_SCRIPT.exec(text) ?? [];
  if (said) {
    state.sawStartScript = true;
    const gravity = level === "INFO" || SCRIPT_REMINDER.test(said) ? GRAVITY.remark : GRAVITY.failure;
    complain(state, { from: "bitnami", text: quoted(said.trim()) }, gravity);
  }
  const error = state.latest?.from === "bitnami" ? ETCDCTL_ERROR.exec(text)?.[1] : undefined;
  if (error) complain(state, { from: "bitnami", text: quoted(error.trim()) }, GRAVITY.failure);
}

/** `supervisorRecord` is the line as a record, if it is one of k3s, RKE2 or k0s. */
export function noteOtherLine(state: ComplaintsState, text: string, supervisorRecord?: LogRecord): void {
  const namesEtcd = /etcd/i.test(text);
  if (namesEtcd || state.sawStartScript) noteScriptLine(state, text);
  if (!namesEtcd) return;
  const said = TALOS.exec(text)?.[1];
  if (said && /etcd/.test(said))
    complain(
      state,
      { from: "talos", text: quotedEnds(said) },
      ETCDS_REFUSAL.test(said) ? GRAVITY.failure : GRAVITY.remark,
    );
  const { level = "", message = "" } = supervisorRecord ?? {};
  if (/etcd/i.test(message) && (level === "error" || level === "fatal" || ETCDS_REFUSAL.test(message)))
    complain(
      state,
      { from: "supervisor", text: quotedEnds(message) },
      level === "fatal" ? GRAVITY.fatal : GRAVITY.failure,
    );
}

/** Undefined unless it has changed. A file's first line of etcd's ends the complaint of the rotation before it. */
export function takeComplaint(state: ComplaintsState, streamKey: string): InputEvent["complaint"] {
  const text = state.latest?.text ?? (state.sawEtcd ? null : undefined);
  if (text === state.reported) return undefined;
  state.reported = text;
  return { streamKey, latest: state.latest && omit(state.latest, ["gravity"]) };
}
