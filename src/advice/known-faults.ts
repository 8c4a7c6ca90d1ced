/** Grave faults in etcd itself that an operator can meet, from its changelogs for 3.4 to 3.6 and its issue tracker. */

import { type NextStep, read } from "./steps.ts";
import type { Version } from "./version.ts";

export interface KnownFault {
  /** What happens, as a clause. */
  readonly what: string;
  /** For each minor version that has it: the first patch release that does, and the one that mends it. */
  readonly releases: Readonly<Record<number, readonly [first: number, mended: number]>>;
  /** What shows it: members whose data differ, or this in a fatal error. */
  readonly sign?: "corruption" | RegExp;
  /** It harms data with no warning, so a cluster should not stay on such a version. */
  readonly isSilent?: boolean;
}

const NO_SNAPSHOT_AT_START = /recover(?:ing)? (?:v3 )?backend from snapshot/;

const KNOWN_FAULTS: readonly KnownFault[] = [
  {
    what: "a member that is killed under load can skip writes, and then differs from the others",
    releases: { 5: [0, 3] },
    sign: "corruption",
    isSilent: true,
  },
  {
    what: "a lone member can acknowledge a write before it is on disk, and lose it in a crash",
    releases: { 5: [0, 5] },
    isSilent: true,
  },
  {
    what: "a member that crashes during a defragmentation can apply writes twice, and then differs from the others",
    releases: { 5: [0, 6] },
    sign: "corruption",
    isSilent: true,
  },
  {
    what: "a defragmentation while the member takes a snapshot from its leader can corrupt its data",
    releases: { 4: [0, 38], 5: [0, 23], 6: [0, 5] },
    sign: "corruption",
    isSilent: true,
  },
  {
    what: "a last WAL record that a power cut left half written is refused, though it could be repaired",
    releases: { 5: [5, 7] },
    sign: /max entry size limit exceeded/,
  },
  {
    what: "a start can fail like this on sound data, after an alarm list or with authentication on",
    releases: { 5: [0, 5] },
    sign: NO_SNAPSHOT_AT_START,
  },
  {
    what: "a power cut just after the member took a snapshot from its leader can lose that file",
    releases: { 5: [0, 35] },
    sign: NO_SNAPSHOT_AT_START,
  },
  {
    what: "a shutdown can delete a WAL file that is still needed",
    releases: { 4: [0, 4] },
    sign: /wal: file not found/,
  },
];

/** A fault of one version, with the release that mends it. */
export interface Match extends KnownFault {
  readonly mendedIn: string;
}

/** None for a version that was not logged. */
export function faultsOf(version: Version | null): Match[] {
  return KNOWN_FAULTS.flatMap((fault) => {
    const [first, mended] = (version && fault.releases[version.minor]) ?? [0, 0];
    return version && version.patch >= first && version.patch < mended
      ? { ...fault, mendedIn: `3.${version.minor}.${mended}` }
      : [];
  });
}

/** `seen` is the fatal error, or "corruption" for members whose data differ. The first that fits is the likeliest. */
export function blameVersion(
  version: Version | null,
  seen: { readonly error: string } | "corruption",
): NextStep | null {
  const fault = faultsOf(version).find(({ sign }) =>
    seen === "corruption" ? sign === seen : sign instanceof RegExp && sign.test(seen.error),
  );
  if (!version || !fault) return null;
  return read(
    `This may be a known fault of etcd 3.${version.minor}.${version.patch}: ${fault.what}. ${fault.mendedIn} mends it, so move to the latest 3.${version.minor} release.`,
  );
}

/** 3.5 could drop a member from its v2 store and keep it in the database, which is the record that 3.6 goes by. */
export function blameUpgrade(version: Version | null): NextStep | null {
  if (version && version.minor !== 6) return null;
  return read(
    "If this began with an upgrade to 3.6, it is a known fault: members that were removed long ago come back. Remove each ID in the list that no machine has. Going through 3.5.26 or later before the upgrade prevents it.",
  );
}
