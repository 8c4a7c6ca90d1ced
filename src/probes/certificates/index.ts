import { InputError } from "../../sources/errors.ts";
import { formatDateTime, MINUTE_MS, SECOND_MS } from "../../text/format.ts";
import type { HostFiles } from "../host/files.ts";
import { pairUp } from "../host/find-etcd.ts";
import type { HostSettings } from "../host/reader.ts";
import type { Answer, LoggedMember, Probe, Target } from "../types.ts";
import { CertificateFinder, findProcesses, type Running } from "./find-files.ts";
import type { PemReader } from "./pem-files.ts";
import { type CertificatesReading, certificatesReading } from "./reading.ts";

/** Soon enough to see that a renewal worked. */
const EVERY_MS = MINUTE_MS / 2;
/** Until the log has named a member. */
const WAITING_EVERY_MS = 3 * SECOND_MS;

/** Only the latest reading is kept, as no rate is taken between two. */
export const certificates: Probe<CertificatesReading, CertificatesReading & { readonly intervalMs: null }> = {
  parse(text) {
    try {
      return certificatesReading.parse(JSON.parse(text));
    } catch {
      return "the reply is not a list of certificates";
    }
  },
  sample: (_, now) => ({ ...now, intervalMs: null }),
  describe: ({ files }) =>
    files
      .map(({ path, problem, certificates: [first] }) =>
        first
          ? `${path} is from "${first.issuer}", until ${formatDateTime(first.notAfterMs)}`
          : `${path} was not read, as ${problem}`,
      )
      .join("; ") || "etcd names no certificate",
  stallSign: () => null,
  showsTrouble: () => false,
};

/** Answers for each member whose process is found on that host. A reply's `origin` is the key of the member's stream. */
export function certificatesTarget(
  files: HostFiles,
  readPem: PemReader,
  { isOwnLog }: HostSettings,
): Target<"certificates"> {
  const { host } = files;
  const finder = new CertificateFinder(files, readPem);
  let hasMembers = false;
  /** An apiserver that cannot reach etcd exits, and is then away for minutes at a time. */
  let apiservers: readonly Running[] = [];

  async function answersFor(members: readonly LoggedMember[]): Promise<Answer[]> {
    const found = await findProcesses(files);
    if (found.apiservers.length > 0) ({ apiservers } = found);
    const [hostname] = await files.read(["/proc/sys/kernel/hostname"]);
    const answers: Answer[] = [];
    for (const [member, etcd] of pairUp(members, found.etcds, hostname?.trim() ?? "", isOwnLog)) {
      const named = await finder.filesOf(member, etcd, apiservers);
      // node:crypto takes some megabytes to load, which an etcd without TLS need not cost.
      const described = named.length > 0 ? (await import("./describe.ts")).describeFiles(named) : [];
      const key = host ? `certificates on ${host}` : "certificates";
      answers.push({
        stream: { key, label: member.name ?? member.stream.label, origin: member.stream.key, host },
        reply: { text: JSON.stringify({ files: described }) },
        hostMs: await files.clockMs(),
      });
    }
    return answers;
  }

  return {
    probe: "certificates",
    get everyMs() {
      return hasMembers ? EVERY_MS : WAITING_EVERY_MS;
    },
    async read(all) {
      const members = all.filter(({ stream }) => stream.host === host);
      hasMembers = members.length > 0;
      try {
        return hasMembers ? await answersFor(members) : [];
      } catch (error) {
        // The host's own probe tells of a lost connection.
        if (error instanceof InputError) return [];
        throw error;
      }
    },
  };
}
