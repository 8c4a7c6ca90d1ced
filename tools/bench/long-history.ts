/** A month of three members' logs with as many incidents as asked for: stalls, kills and elections in turn. */

const IDS = ["a1", "b2", "c3"];
const MONTH_MS = 30 * 24 * 3600 * 1000;

export interface MemberLine {
  readonly member: number;
  readonly atMs: number;
  readonly text: string;
}

export function logLine(atMs: number, level: string, msg: string, fields: object = {}): string {
  return JSON.stringify({ level, ts: new Date(atMs).toISOString(), caller: "etcdserver/server.go:1", msg, ...fields });
}

export function slowReadLine(atMs: number, tookMs: number, key: string): string {
  return logLine(atMs, "warn", "apply request took too long", {
    took: `${tookMs}ms`,
    "expected-duration": "100ms",
    prefix: "read-only range ",
    request: `key:"/registry/pods/shop/${key}" `,
    response: "range_response_count:1 size:500",
  });
}

/** Oldest first. The last incident is over some minutes before `endMs`. */
export function longHistory(incidents: number, endMs: number): MemberLine[] {
  const lines: MemberLine[] = [];
  let [term, leader] = [2, 0];
  const log = (member: number, atMs: number, msg: string, fields: object = {}, level = "info"): void => {
    lines.push({ member, atMs, text: logLine(atMs, level, msg, fields) });
  };
  const others = (member: number): number[] => [0, 1, 2].filter((other) => other !== member);
  const follow = (member: number, atMs: number): void => {
    log(member, atMs, `${IDS[member]} became ${member === leader ? "leader" : "follower"} at term ${term}`);
    log(member, atMs, `raft.node: ${IDS[member]} elected leader ${IDS[leader]} at term ${term}`);
  };
  const start = (member: number, atMs: number): void => {
    log(member, atMs, "starting an etcd server", { name: `cp${member + 1}`, "etcd-version": "3.5.16" });
    log(member, atMs + 10, "restarting local member", { "local-member-id": IDS[member], "cluster-id": "c1" });
    log(member, atMs + 20, `${IDS[member]} switched to configuration voters=(161 178 195)`);
    for (const other of others(member)) {
      log(member, atMs + 200, "peer became active", { "peer-id": IDS[other] });
      log(other, atMs + 200, "peer became active", { "peer-id": IDS[member] });
    }
    follow(member, atMs + 500);
    log(member, atMs + 600, "ready to serve client requests");
  };
  const stall = (member: number, atMs: number): void => {
    log(member, atMs + 2000, "slow fdatasync", { took: "1.9s" }, "warn");
    for (let place = 0; place < 20; place++)
      lines.push({
        member,
        atMs: atMs + 400 * place,
        text: slowReadLine(atMs + 400 * place, 300 + 100 * place, `web-${place}`),
      });
  };
  const kill = (atMs: number): void => {
    const member = (leader + 1) % 3;
    const error = "failed to dial on stream Message (dial tcp: connect: connection refused)";
    for (const other of others(member))
      log(other, atMs, "peer became inactive", { "peer-id": IDS[member], error }, "warn");
    start(member, atMs + 12_000);
  };
  const elect = (atMs: number): void => {
    for (const member of IDS.keys())
      log(member, atMs, `raft.node: ${IDS[member]} lost leader ${IDS[leader]} at term ${term}`);
    [term, leader] = [term + 1, (leader + 1) % 3];
    for (const member of IDS.keys()) follow(member, atMs + 60);
  };
  const startMs = endMs - MONTH_MS;
  for (const member of IDS.keys()) start(member, startMs);
  for (let place = 1; place <= incidents; place++) {
    const atMs = startMs + Math.round(((MONTH_MS - 600_000) * place) / incidents);
    if (place % 5 === 0) elect(atMs);
    else if (place % 5 === 2) kill(atMs);
    else stall(Math.floor(place / 5) % 3, atMs);
  }
  return lines.sort((a, b) => a.atMs - b.atMs);
}
