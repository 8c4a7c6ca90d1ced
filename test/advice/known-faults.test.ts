import { expect, test } from "vitest";
import { reportOnLines } from "../diagnose/diagnosing.ts";
import { line, running, warning } from "../helpers/lines.ts";

const start = (version) =>
  line({ msg: "starting an etcd server", "etcd-version": version, name: "cp1", "data-dir": "/srv/etcd" });
const fatal = (msg, error) => line({ second: 5, level: "fatal", msg, error });
const adviceOn = (...lines) =>
  reportOnLines(lines)
    .incidents.flatMap(({ nextSteps }) => nextSteps)
    .join("\n");

test.for([
  ["3.5.1", "3.5.3"],
  ["3.5.4", "3.5.6"],
  ["3.5.22", "3.5.23"],
  ["3.6.4", "3.6.5"],
  ["3.5.23", undefined],
  ["3.6.5", undefined],
])("data that differ on %s are mended by %s", ([version, mendedIn]) => {
  const advice = adviceOn(start(version), running(), warning({ second: 5, msg: "alarm raised", alarm: "CORRUPT" }));
  expect(/known fault.* (3\.\d+\.\d+) mends it/.exec(advice)?.[1]).toBe(mendedIn);
});

test("a fault is named only with its sign", () => {
  expect(adviceOn(start("3.5.6"), fatal("failed to read WAL", "wal: max entry size limit exceeded"))).toContain(
    "3.5.7 mends it",
  );
  expect(adviceOn(start("3.5.6"), fatal("failed to read WAL", "walpb: crc mismatch"))).not.toContain("known fault");
});

test("a snapshot that a running member lost is a race, and the same file missing at a start is damage", () => {
  const missing = "failed to find database snapshot file (snap: snapshot file doesn't exist)";
  expect(reportOnLines(running(), fatal("failed to open snapshot backend", missing)).verdict.reason).toBe(
    "snapshot-race",
  );
  expect(
    reportOnLines(start("3.5.9"), fatal("failed to recover v3 backend from snapshot", missing)).verdict.reason,
  ).toBe("data-damaged");
});

test.for([
  ["3.5", /^Go back to etcd 3.5[\s\S]*3\.5\.26/],
  ["3.6", /^If the cluster does have several learners, set --max-learners[^\n]*$/],
])("too many learners in a cluster of version %s", ([version, expected]) => {
  const stored = line({ msg: "set cluster version from store", "cluster-version": version });
  expect(
    adviceOn(start("3.6.6"), stored, fatal("discovery failed", "membership: too many learner members in cluster")),
  ).toMatch(expected);
});

test.for([
  [0, /data is not there/],
  [3, /data is not there/],
  [4711, /move-leader/],
])("a log that ends at entry %i, before the leader's commit", ([last, expected]) => {
  const panic = line({
    second: 5,
    level: "panic",
    msg: `tocommit(4712) is out of range [lastIndex(${last})]. Was the raft log corrupted, truncated, or lost?`,
  });
  expect(adviceOn(start("3.5.21"), panic)).toMatch(expected);
});

test("a certificate that has not begun sends the operator to the clock, and one that has ended to its renewal", () => {
  const refused = (relation) =>
    warning({
      msg: "rejected connection",
      error: `x509: certificate has expired or is not yet valid: current time 2025-03-04T10:00:00Z is ${relation} 2025-01-01T00:00:00Z`,
    });
  const kubeadm = line({ msg: "Running: ", args: ["etcd", "--cert-file=/etc/kubernetes/pki/etcd/server.crt"] });
  expect(adviceOn(kubeadm, refused("before"))).toMatch(/^Check the clock(?![\s\S]*certs renew)/);
  expect(adviceOn(kubeadm, refused("after"))).toContain("kubeadm certs renew");
});
