import type { Cluster } from "../cluster.ts";
import type { Finding } from "../types.ts";
import { withDamage } from "./damage.ts";
import { withFilling } from "./filling.ts";

/** Adds what the data folders and the audit logs show to the findings from the logs and the probes. */
export function withDataFolders(cluster: Cluster, findings: readonly Finding[]): Finding[] {
  return withFilling(cluster, withDamage(cluster, findings));
}
