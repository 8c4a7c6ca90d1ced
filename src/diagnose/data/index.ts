import { evidenceIn } from "../../store/data/folders.ts";
import { formatBytes } from "../../text/format.ts";
import { corruption } from "../causes/storage/corruption.ts";
import { noSpace } from "../causes/storage/no-space.ts";
import type { Cluster } from "../cluster.ts";
import { type Finding, findingOf } from "../types.ts";
import { withDamage } from "./damage.ts";
import { withFilling } from "./filling.ts";

/** The alarms that a database lists, and that nothing else has shown to stand. */
function storedAlarms(cluster: Cluster, findings: readonly Finding[]): Finding[] {
  return (
    [
      ["NOSPACE", noSpace],
      ["CORRUPT", corruption],
    ] as const
  ).flatMap(([alarm, cause]) => {
    const member = cluster.members.find(({ data }) => !data?.isBackup && data?.header?.alarms.includes(alarm));
    const data = member?.data;
    if (!member || !data?.header || findings.some((found) => found.ongoing && found.kind === cause)) return [];
    const since = data.alarmChanges[data.alarmChanges.findLastIndex(({ alarms }) => !alarms.includes(alarm)) + 1];
    const quota = member.quotaBytes ? `${formatBytes(member.quotaBytes)} quota` : "quota";
    return findingOf(cluster, cause, {
      severity: "critical",
      confidence: "certain",
      subject: null,
      startMs: since?.atMs || member.lastMs,
      endMs: data.header.atMs || member.lastMs,
      ongoing: true,
      evidence: [evidenceIn(data, "member/snap/db", null, `the database lists the ${alarm} alarm`)],
      ...(alarm === "NOSPACE"
        ? {
            summary: `The database reached its ${quota}: etcd refuses writes until the NOSPACE alarm is disarmed.`,
            remedy: { for: "no-space", stage: "full" },
          }
        : {
            summary:
              "The members' data was found to differ: etcd refuses requests until the CORRUPT alarm is disarmed.",
            remedy: { for: "corruption", subject: null, isProven: false, isUnderAlarm: true },
          }),
    });
  });
}

/** Adds what the data folders and the audit logs show to the findings from the logs and the probes. */
export function withDataFolders(cluster: Cluster, findings: readonly Finding[]): Finding[] {
  return withFilling(cluster, withDamage(cluster, [...findings, ...storedAlarms(cluster, findings)]));
}
