import { SYSTEM_ERROR_NAMES, systemErrorIn } from "../../parse/messages/system-errors.ts";

/** After the operating system's own errors, the first pattern that is in an error gives its reason. */
const REASONS = [
  [
    "unfit-volume",
    /no locks available|function not implemented|operation not supported|no such device|(?:database|mmap|flock|sync|fallocate|snap\/db)\b.*(?:: |\()invalid argument/,
  ],
  ["permission-denied", /permission denied|operation not permitted/],
  ["data-locked", /already locked|locked by another process|resource temporarily unavailable|open database: timeout/],
  ["port-in-use", /address already in use/],
  ["address-not-on-host", /cannot assign requested address|expected IP in URL for binding/],
  [
    "dns",
    /no such host|server misbehaving|lookup \S+ on \S+: |lookup \S+: (?:i\/o timeout|Try again)|failure in name resolution|failed to resolve "|could not resolve host/,
  ],
  ["open-files", /file descriptor limit/],
  ["architecture", /ETCD_UNSUPPORTED_ARCH/],
  [
    "version-skew",
    /invalid downgrade|cannot be downgraded|incompatible with current running cluster|version \S+ is not supported/,
  ],
  ["upgrade-blocked", /v2store|v2-deprecation|too many learner|v2 http proxy|storage schema/],
  ["member-removed", /permanently removed/],
  ["data-lost", /has already been bootstrapped|tocommit\(\d+\)/],
  [
    "bad-flag",
    /flag provided but not|flag needs an arg|^invalid (?:boolean )?value|verify(?:ing)? flags|conflicting environment variable|feature gate/,
  ],
  ["peers-unreachable", /cannot fetch cluster info|(?:failed to|could not) get cluster response|cannot reach a quorum/],
  [
    "cluster-config",
    /validating peerURLs|setting up initial cluster|--initial-|couldn't find local name|member count is unequal|duplicate url|discovery token/,
  ],
  ["missing-file", /no such file or directory/],
  ["bad-certificate", /x509: |tls: |KeyFile and CertFile|TLS key\/cert/],
  // A running member opens a snapshot that it has just received. At a start, the same missing file is damage.
  ["snapshot-race", /open snapshot backend.*(?:snapshot file doesn't exist|database snapshot file)/],
  [
    "data-damaged",
    /crc mismatch|\bproto: |\bwal: (?:file not found|max entry|slice bounds|snapshot|conflicting)|(?:read|repair) WAL|read wal error|snapshot file doesn't exist|database snapshot file|database file .* is missing|invalid database|checksum error|invalid meta pages|freepages: |above high water mark|bucket header|page expected to be|invalid page (?:type|allocation)|cannot free page|page \d+ already freed|invalid freelist page|failed to find revision pair|unexpected smaller revision|consistent_index|state\.commit \d+ is out of range|found data inconsistency|fatal error: fault/i,
  ],
] as const;

export const FAILURE_REASONS = [...SYSTEM_ERROR_NAMES, ...REASONS.map(([reason]) => reason)];
export type FailureReason = (typeof FAILURE_REASONS)[number];

/** Null for an error that is not known, which then gets no advice that touches the data. */
export function failureReason(error: string): FailureReason | null {
  return systemErrorIn(error) ?? REASONS.find(([, pattern]) => pattern.test(error))?.[0] ?? null;
}
