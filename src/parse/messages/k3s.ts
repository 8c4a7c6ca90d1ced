import type { SignalName } from "../facts.ts";
import type { MessageRow } from "./row.ts";

function alarmRow(name: string, signal: SignalName): MessageRow {
  return {
    signal,
    meaning: `k3s found the ${name} alarm standing as it started.`,
    patterns: [/^Errors present on etcd cluster: /, /^Alarm on etcd member /],
    when: new RegExp(name),
    examples: [`Errors present on etcd cluster: memberID:1 alarm:${name}`, `Alarm on etcd member 1: ${name}`],
    detail: `${name} alarm`,
  };
}

/** What k3s says of the etcd that it runs, in the log that they share. */
export const k3sRows: readonly MessageRow[] = [
  alarmRow("NOSPACE", "no-space"),
  alarmRow("CORRUPT", "corruption"),
  {
    meaning: "k3s has disarmed every alarm, as its older releases do at each start.",
    patterns: [/^Alarms disarmed on etcd server/],
    examples: ["Alarms disarmed on etcd server"],
    fact: () => ({ kind: "all-clear", ids: ["no-space", "corruption"] }),
  },
  {
    meaning: "k3s has disarmed the NOSPACE alarm, as it does at each start.",
    patterns: [/^NOSPACE disarmed/],
    examples: ["NOSPACE disarmed successfully"],
    fact: () => ({ kind: "all-clear", ids: ["no-space"] }),
  },
  {
    meaning: "k3s has found this server in the list of members, and goes on with its start.",
    patterns: [/^etcd data store connection OK/, /^Connection to etcd is ready/],
    examples: ["etcd data store connection OK", "Connection to etcd is ready"],
    fact: () => ({ kind: "all-clear", ids: ["unlisted-address"] }),
  },
  {
    signal: "unlisted-address",
    meaning: "The list of members does not have this server at its present address, so k3s does not finish its start.",
    patterns: [
      /^Failed to test [a-z ]{1,20} connection: this server is (?:a )?not a member of the etcd cluster\. Found \[(?<listed>.{0,1500}?)\], expect: (?<name>[^\s=]{1,253})=(?<detail>\S{1,300})/,
    ],
    examples: [
      "Failed to test data store connection: this server is a not a member of the etcd cluster. Found [cp1-0a=https://10.0.0.1:2380], expect: cp1-0a=10.0.0.2",
    ],
    fields: { listed: "listed", name: "name" },
    isWarning: true,
  },
];
