/** What input with no line of etcd's own says all the same, and where etcd's log is. */

import type { Complaint } from "../parse/events.ts";

export const WHERE =
  "the server's log is in /var/log/pods/kube-system_etcd-*/etcd/, or from kubectl -n kube-system logs etcd-NODE";

type Meanings = readonly (readonly [RegExp, string])[];

/** What a client's error says about etcd, the more particular ones first. */
const CLIENT_ERRORS: Meanings = [
  [/connection refused/, "its connections are refused, so etcd is not running there"],
  [/x509: |tls: /, "it and etcd do not accept each other's certificates"],
  [/operation was canceled/, "it cancelled its own calls, which says nothing about etcd"],
  [/no such host|: lookup /, "etcd's name does not resolve"],
  [/etcdserver: /, "etcd answers it with an error"],
  [/DeadlineExceeded|deadline exceeded|i\/o timeout/, "its requests time out, so etcd is down, slow or out of reach"],
  // gRPC adds these words to other errors too, so they count only where nothing above does.
  [/Canceled|connection is closing|context canceled/, "it cancelled its own calls, which says nothing about etcd"],
];

/** Why a program that runs etcd could not make it a member. */
const JOIN_ERRORS: Meanings = [
  [
    /unhealthy cluster/,
    "The cluster takes no new member while one that it lists is out of reach: see etcdctl member list on a running member, and read that member's log",
  ],
  [/too many learner/, "An earlier learner must be promoted or removed first: etcdctl member list shows it"],
  [/can only promote a learner/, "The new member has not caught up with the leader, and its own log says why"],
  [/Peer URLs already exists/, "An earlier member has this address: etcdctl member list shows which"],
  [
    /not a member of the etcd cluster/,
    "The cluster lists this server under another address or name: give the host its old address back",
  ],
  [
    /bad member ID arg/,
    "The script found no ID for this pod, and waiting will not help: see whether etcdctl member list in a running pod still has it",
  ],
  [/NOSPACE|database space exceeded/, "The database has reached its quota"],
];

const LOG_PLACES = {
  supervisor:
    "etcd's own lines are in journalctl -u k3s or -u k0scontroller, and under RKE2 in /var/log/pods/kube-system_etcd-*/etcd/",
  talos: "etcd's own lines come from talosctl logs etcd",
};

function meaningIn(meanings: Meanings, text: string): string | undefined {
  return meanings.find(([pattern]) => pattern.test(text))?.[1];
}

/** The words that follow "For that client", or null if the error is not known. */
export function clientErrorInWords(text: string, target: string): string | null {
  const meaning = meaningIn(CLIENT_ERRORS, text);
  const address = /[\w.[\]:-]+:\d+\]?$/.exec(target)?.[0].replace(/^\[(?!.*\]:)|(?<=\d)\]$/g, "");
  return meaning ? `${address ? ` of ${address}` : ""}, ${meaning}` : null;
}

export function complaintInWords({ from, text, target = "" }: Complaint): string {
  const why = meaningIn(JOIN_ERRORS, text);
  if (from === "supervisor" || from === "talos")
    return `no etcd lines, but the program that runs etcd logged "${text}"${why ? `. ${why}` : ""}; ${LOG_PLACES[from]}`;
  if (from === "bitnami")
    return `only the lines of the Bitnami image's start script, which has not started etcd ("${text}")${why ? `. ${why}` : "; if it waits for the StatefulSet's other pods, read their logs with kubectl logs POD"}`;
  if (/\bkine\b/.test(target))
    return `only the lines of a client of kine, which stands in for etcd ("${text}"); there is no etcd, and so no log of etcd's`;
  return `only etcd client lines. For that client${clientErrorInWords(text, target) ?? ", its calls fail"} ("${text}"); ${WHERE}`;
}
