/** Who has a problem, and who set it off. */

import type { Member } from "../../store/selectors/members.ts";

export type Confidence = "certain" | "likely" | "possible";

/** Who has the problem. Its own log may not have been read, and its log may not have given its ID. */
export interface Subject {
  readonly id: string | null;
  readonly label: string;
  readonly member: Member | null;
}

/** Who set the trouble off, from the host's figures or Kubernetes' logs. Never who only waited. */
export interface Culprit {
  readonly kind: "process" | "client";
  /** A process's name, or a client's user agent. */
  readonly name: string;
  readonly pid: number | null;
  readonly pod: string | null;
  readonly unit: string | null;
  readonly user: string | null;
  /** Such as "wrote 180MB/s to vda". */
  readonly detail: string;
  readonly confidence: Confidence;
}
