import type { CertificatesReading } from "../../probes/certificates/reading.ts";
import type { TimedSample } from "../samples.ts";
import type { State } from "../state.ts";
import type { Member } from "./members.ts";

/** The latest reading of the certificates on a member's host. Null if they were not read. */
export function certificatesOf({ samples }: State, { streams }: Member): TimedSample<CertificatesReading> | null {
  const own = streams.flatMap(
    ({ ref }) => samples.certificates?.find((one) => one.ref.origin === ref.key)?.latest ?? [],
  );
  return own.at(-1) ?? null;
}
