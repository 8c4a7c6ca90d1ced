/** What other programs say of etcd. It matters where etcd's own lines stop, or never come. */

import { omit } from "es-toolkit";
import type { Complaint, InputEvent } from "./events.ts";
import { unescapeJson } from "./formats/json.ts";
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
/** k3s, RKE2 and k0s log through logrus. */
const SUPERVISOR = /\blevel=(error|fatal) msg="((?:[^"\\]|\\.){1,2000})/;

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

export function noteOtherLine(state: ComplaintsState, text: string): void {
  if (!/etcd/i.test(text)) return;
  const [, scriptLevel, said] = BITNAMI_SCRIPT.exec(text) ?? [];
  if (said) {
    state.sawStartScript = true;
    complain(
      state,
      { from: "bitnami", text: quoted(said.trim()) },
      scriptLevel === "INFO" ? GRAVITY.remark : GRAVITY.failure,
    );
  }
  const [, level, message = ""] = SUPERVISOR.exec(text) ?? [];
  if (/etcd/i.test(message))
    complain(
      state,
      { from: "supervisor", text: quotedEnds(unescapeJson(message)) },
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
