import { freeBytesOf } from "../diagnose/data/filling.ts";
import type { Contents, Share } from "../probes/data/reading.ts";
import type { WrittenPart } from "../store/data/breakdown.ts";
import type { Growth } from "../store/data/growth.ts";
import type { Member } from "../store/selectors/members.ts";
import { countOf, formatCount } from "../text/counts.ts";
import { DAY_MS, formatAge, formatBytes, listInWords } from "../text/format.ts";

/** For data folders or a backup that were read without a log, and have no damage. */
export function soundDataInWords(members: readonly Member[]): string {
  const sentences = members.flatMap(({ label, data }) => {
    if (!data?.isBackup) return [];
    return data.hasChecksum
      ? `The backup ${label} is whole: its checksum is right, and every page could be read.`
      : `Every page of ${label} could be read. It is a plain copy of a database, with no checksum, so a restore needs --skip-hash-check.`;
  });
  const folders = members.filter(({ data }) => !data?.isBackup).map(({ label }) => label);
  const found = `No damage was found in the data folder${folders.length > 1 ? "s" : ""} of ${listInWords(folders)}. No log was read, so this does not say whether etcd serves.`;
  return [...sentences, ...(folders.length > 0 ? [found] : [])].join(" ");
}

/** Its name, or why there is none. */
export function writerInWords({ writer, isEncrypted }: Pick<Share, "writer" | "isEncrypted">): string {
  return writer ?? (isEncrypted ? "unknown: encrypted" : "unknown");
}

/** Only the busiest keys are counted by name, so of more than those it is a lower bound. */
export function keysWrittenInWords({ namedKeys, hasOtherKeys }: WrittenPart): string {
  return hasOtherKeys ? (namedKeys > 0 ? `${formatCount(namedKeys + 1)}+ keys` : "") : countOf(namedKeys, "key");
}

/** A forecast further ahead than this says nothing: compactions come and go meanwhile. */
const FORECAST_MS = 7 * DAY_MS;

/** Such as "+48MB a minute", or "+24MB in 14s". */
export function growthInWords({ bytesPerSecond, spurt }: Growth): string {
  if (spurt) return `+${formatBytes(spurt.bytes)} in ${formatAge(spurt.overMs)}`;
  return bytesPerSecond > 0 ? `+${formatBytes(Math.round(bytesPerSecond * 60))} a minute` : "not growing";
}

/** Such as "full in about 25m". Null if that is far off, or a spurt has put the rate in doubt. */
export function forecastInWords(growth: Growth | null): string | null {
  return growth?.leftMs && !growth.spurt && growth.leftMs < FORECAST_MS
    ? `full in about ${formatAge(growth.leftMs)}`
    : null;
}

export function accuracyInWords({ accuracy }: Contents): string {
  return { exact: "", about: "about ", partial: "at least " }[accuracy];
}

/** The parts of the file, which add up to its size: each takes its share of the pages that are in use. */
export function partsOfFile(contents: Contents): {
  readonly live: number;
  readonly history: number;
  readonly free: number;
} {
  const { liveBytes, historyBytes, inUseBytes } = contents;
  const history = (inUseBytes * historyBytes) / Math.max(1, liveBytes + historyBytes);
  return { live: inUseBytes - history, history, free: freeBytesOf(contents) };
}
