import type { Complaint } from "../parse/events.ts";

/** What a client's error says about etcd, the more particular ones first. */
const CLIENT_ERRORS: readonly (readonly [RegExp, string])[] = [
  [/connection refused/, "its connections are refused, so etcd is not running there"],
  [/x509: |tls: /, "it and etcd do not accept each other's certificates"],
  [/no such host|: lookup /, "etcd's name does not resolve"],
  [/etcdserver: /, "etcd answers it with an error"],
  [/DeadlineExceeded|deadline exceeded|i\/o timeout/, "its requests time out, so etcd is down, slow or out of reach"],
  [/Canceled|connection is closing|context canceled/, "it cancelled its own calls, which says nothing about etcd"],
];

/** What input with no line of etcd's own says all the same. `where` tells where etcd's log usually is. */
export function complaintInWords(complaint: Complaint, where: string): string {
  const { text, target = "" } = complaint;
  if (complaint.from === "supervisor")
    return `no etcd lines, but the program that runs etcd logged "${text}"; ${where}`;
  if (complaint.from === "bitnami")
    return `only the lines of the Bitnami image's start script, which has not started etcd ("${text}"); if it waits for the StatefulSet's other pods, read their logs with kubectl logs POD`;
  if (/\bkine\b/.test(target))
    return `only the lines of a client of kine, which stands in for etcd ("${text}"); there is no etcd, and so no log of etcd's`;
  const [, meaning = "its calls fail"] = CLIENT_ERRORS.find(([pattern]) => pattern.test(text)) ?? [];
  const address = /[\w.[\]:-]+:\d+\]?$/.exec(target)?.[0].replace(/^\[(?!.*\]:)|(?<=\d)\]$/g, "");
  return `only etcd client lines. For that client${address ? ` of ${address}` : ""}, ${meaning} ("${text}"); ${where}`;
}
