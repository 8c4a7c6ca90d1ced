import { describe, expect, test } from "vitest";
import { line, logOf, timeAt } from "../helpers/lines.ts";
import { reportOf } from "../helpers/parse.ts";

/** Each is a failure as 3.3, and 3.4 with its old logger, word it: `[level, package, message, cause, reason]`. */
const ENDS_START = [
  [
    "C",
    "etcdmain",
    "failed to resolve http://cp1.test:2380 to match --initial-cluster=cp1=http://cp1.test:2380 (lookup cp1.test on 192.0.2.1:53: no such host)",
    "dns",
  ],
  [
    "C",
    "etcdmain",
    'failed to resolve http://cp1.test:2380 to match --initial-cluster=cp1=http://cp1.test:2380 (failed to resolve "http://cp1.test:2380" (context deadline exceeded))',
    "dns",
  ],
  ["C", "mvcc/backend", "cannot open database at /data/member/snap/db (no locks available)", "unfit-volume"],
  ["C", "mvcc/backend", "cannot open database at /data/member/snap/db (invalid argument)", "unfit-volume"],
  ["C", "etcdserver", "create wal error: sync /data/member: invalid argument", "unfit-volume"],
  [
    "C",
    "etcdserver",
    "create wal error: rename /data/member/wal.tmp /data/member/wal: permission denied",
    "permission-denied",
  ],
  ["C", "etcdmain", "cannot access data directory: open /data/.touch: read-only file system", "read-only-fs"],
  ["C", "etcdserver", "create wal error: no space left on device", "disk-full"],
  ["C", "etcdserver", "open wal error: fileutil: file already locked", "data-locked"],
  ["C", "etcdserver", "read wal error (walpb: crc mismatch) and cannot be repaired", "data-damaged"],
  ["C", "etcdserver", "open wal error: wal: file not found", "data-damaged"],
  [
    "C",
    "etcdserver",
    "recovering backend from snapshot error: database snapshot file path error: snap: snapshot file doesn't exist",
    "data-damaged",
  ],
  ["C", "etcdmain", "walpb: crc mismatch", "data-damaged"],
  ["C", "etcdmain", "listen tcp 192.0.2.11:2380: bind: address already in use", "port-in-use"],
  ["C", "etcdmain", "listen tcp 192.0.2.11:2380: bind: cannot assign requested address", "address-not-on-host"],
  ["C", "etcdmain", "member a1 has already been bootstrapped", "data-lost"],
  [
    "C",
    "etcdmain",
    "cannot fetch cluster info from peer urls: could not retrieve cluster information from the given urls",
    "peers-unreachable",
  ],
  [
    "C",
    "etcdmain",
    "error validating peerURLs {ClusterID:c1 Members:[] RemovedMemberIDs:[]}: member count is unequal",
    "cluster-config",
  ],
  ["C", "etcdmain", 'couldn\'t find local name "cp1" in the initial cluster configuration', "cluster-config"],
  ["C", "etcdmain", "open /etc/etcd/peer.crt: no such file or directory", "missing-file"],
  ["C", "etcdmain", "tls: private key does not match public key", "bad-certificate"],
  [
    "C",
    "etcdserver/membership",
    "cluster cannot be downgraded (current version: 3.3.15 is lower than determined cluster version: 3.4).",
    "version-skew",
  ],
];

/** Each is logged again and again by a member that runs on. */
const REPEATS = [
  ["E", "rafthttp", "streaming request ignored (ID mismatch got b2 want a1)", "membership", "id-mismatch"],
  ["W", "rafthttp", "rejected the stream from peer b2 since it was removed", "membership"],
  ["E", "rafthttp", "failed to find member b2 in cluster c1", "membership"],
  ["E", "rafthttp", "request cluster ID mismatch (got c2 want c1)", "cluster-id-mismatch"],
  [
    "W",
    "rafthttp",
    "health check for peer b2 could not connect: dial tcp: lookup cp2.test on 192.0.2.1:53: no such host",
    "partition",
    "dns",
  ],
  ["W", "rafthttp", "the clock difference against peer b2 is too high [3.2s > 1s]", "clock-drift"],
  ["W", "etcdserver", "alarm NOSPACE raised by peer a1", "no-space"],
  ["W", "etcdserver", "alarm CORRUPT raised by peer a1", "corruption"],
  ["W", "etcdserver", "not enough started members, rejecting member add {ID:b2}", "membership"],
  ["W", "etcdserver", "not healthy for reconfigure, rejecting member add {ID:b2}", "membership"],
  ["W", "auth", "invalid auth token: abc.12", "auth", "token-rejected"],
  [
    "I",
    "embed",
    'rejected connection from "192.0.2.9:4000" (error "tls: failed to verify client\'s certificate: x509: certificate has expired or is not yet valid", ServerName "")',
    "tls",
    "expired",
  ],
  ["W", "etcdserver", "failed to send out heartbeat on time (exceeded the 100ms timeout for 340.2ms)", "host-stall"],
  ["E", "etcdserver", "publish error: etcdserver: request timed out", "start-failure"],
  ["W", "wal", "sync duration of 4.1s, expected less than 1s", "slow-disk"],
];

const FORMS = {
  text: (second, level, from, message) =>
    `${timeAt(second).replace("T", " ").replace("Z", "000")} ${level} | ${from}: ${message}`,
  "a journal, which drops the level": (second, _level, _from, message) => `${timeAt(second)} cp1 etcd[7]: ${message}`,
};
const every = (seconds, count) => Array.from({ length: count }, (_, index) => 10 + seconds * index);

describe.for(Object.keys(FORMS))("in %s", (name) => {
  const form = FORMS[name];

  test.for(ENDS_START)("%s | %s: %s", ([level, from, message, reason]) => {
    const { verdict } = reportOf(
      logOf(form(0, "I", "etcdmain", "etcd Version: 3.3.15"), form(1, level, from, message)),
    );
    expect(verdict).toMatchObject({ severity: "critical", cause: "start-failure", reason });
  });

  test.for(REPEATS)("%s | %s: %s", ([level, from, message, cause, reason]) => {
    const { verdict } = reportOf(logOf(every(5, 30).map((second) => form(second, level, from, message))));
    expect(verdict).toMatchObject({ cause, ...(reason && { reason }) });
  });
});

test.for([
  ["warn", "failed to resolve URL Host", "lookup cp1.test on 192.0.2.1:53: no such host", "start-failure", "dns"],
  ["warn", "failed to resolve a host", "lookup cp1.test on 192.0.2.1:53: no such host", "start-failure", "dns"],
  ["warn", "rejecting promote learner: learner is not ready", "", "membership", "learner-stuck"],
  [
    "warn",
    "failed to promote a member",
    "etcdserver: can only promote a learner member which is in sync with leader",
    "membership",
    "learner-stuck",
  ],
  ["warn", "ignored streaming request; ID mismatch", "", "membership", "id-mismatch"],
  ["warn", "rejected stream from remote peer because it was removed", "", "membership"],
])("under zap, %s: %s", ([level, msg, error, cause, reason]) => {
  const start = cause === "start-failure" ? [line({ msg: "starting an etcd server" })] : [];
  const { verdict } = reportOf(
    logOf(
      start,
      every(5, 30).map((second) =>
        line({ second, level, msg, error, "remote-peer-id-from": "b2", "remote-peer-id": "b2" }),
      ),
    ),
  );
  expect(verdict).toMatchObject({ cause, ...(reason && { reason }) });
});
