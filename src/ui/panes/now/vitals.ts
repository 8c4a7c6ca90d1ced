import { maxBy, mean, sum } from "es-toolkit";
import { timeLeftInWords, validitiesOf } from "../../../diagnose/certificates/faults.ts";
import { growthOf } from "../../../store/data/growth.ts";
import type { Member } from "../../../store/selectors/members.ts";
import { type FigureName, latestOf, seriesOf } from "../../../store/selectors/metrics.ts";
import { formatRate } from "../../../text/counts.ts";
import { formatBytes, formatDuration, HOUR_MS, percentOf, SECOND_MS } from "../../../text/format.ts";
import { forecastInWords, growthInWords } from "../../../wording/data.ts";
import type { Scene } from "../../scene/scene.ts";

/** A rate over one scrape jumps about, and would cost a frame each time. */
const RATE_OVER_MS = 30 * SECOND_MS;

function ratesOf({ members, diagnosis: { nowMs } }: Scene, name: FigureName): number[] {
  return members.flatMap((member) => {
    const points = seriesOf(member, name, { startMs: nowMs - RATE_OVER_MS, endMs: nowMs });
    return points.length > 0 ? mean(points.map(({ value }) => value)) : [];
  });
}

/** Every member applies every write, and serves only its own reads. */
function trafficInWords(scene: Scene): string {
  const [writes, reads] = [ratesOf(scene, "writesPerSecond"), ratesOf(scene, "readsPerSecond")];
  const parts = [
    writes.length > 0 && `${formatRate(Math.max(...writes))} writes/s`,
    reads.length > 0 && `${formatRate(sum(reads))} reads/s`,
  ];
  return parts.filter(Boolean).join(", ");
}

function databaseInWords(
  member: Member | undefined,
  nowMs: number,
): { readonly text: string; readonly isFillingFast: boolean } {
  if (!member?.database) return { text: "", isFillingFast: false };
  const { database, quotaBytes } = member;
  const growth = growthOf(member, nowMs);
  const share = quotaBytes && `${percentOf(database.sizeBytes / quotaBytes)} of quota`;
  const parts = [
    `database ${formatBytes(database.sizeBytes)}`,
    share,
    growth && growthInWords(growth),
    forecastInWords(growth),
  ];
  return { text: parts.filter(Boolean).join(", "), isFillingFast: (growth?.leftMs ?? HOUR_MS) < HOUR_MS };
}

/** One that is about to expire is an incident, so this is never a warning. */
function certificatesInWords({ snapshot, members, diagnosis: { nowMs } }: Scene): string {
  const ends = members.flatMap((member) => validitiesOf(snapshot.state, member, nowMs).map(({ untilMs }) => untilMs));
  return ends.length > 0 ? `certificates good for ${timeLeftInWords(Math.min(...ends) - nowMs)}` : "";
}

/** What the metrics, the data folder and the certificates show of an etcd that is all right, in two lines. */
export function vitalsOf(scene: Scene): { readonly text: string; readonly needsLook: boolean }[] {
  const { members, health, diagnosis } = scene;
  const fsyncMs = Math.max(0, ...members.map((member) => latestOf(member, "fsyncP99Ms") ?? 0));
  const database = databaseInWords(
    maxBy(members, (member) => member.database?.sizeBytes ?? 0),
    diagnosis.nowMs,
  );
  const voters =
    health.votersUp === null
      ? "etcd answers and has a leader"
      : `${health.votersUp} of ${health.voters} up, can lose ${health.canLose}`;
  const certificates = certificatesInWords(scene);
  const lines = [
    { parts: [voters, trafficInWords(scene), fsyncMs > 0 && `fsync ${formatDuration(fsyncMs)}`], needsLook: false },
    { parts: [database.text, certificates], needsLook: database.isFillingFast },
  ];
  return lines
    .map(({ parts, needsLook }) => ({ text: parts.filter(Boolean).join("; "), needsLook }))
    .filter(({ text }) => text);
}
