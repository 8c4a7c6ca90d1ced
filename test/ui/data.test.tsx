import { range } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { placeOfKey } from "../../src/probes/data/shares.ts";
import { reduce } from "../../src/store/reducer.ts";
import { inspect, loaded } from "../data/helpers.ts";
import {
  configuration,
  line,
  logOf,
  msAt,
  PEER,
  quiet,
  running,
  SELF,
  slowFsync,
  slowWrite,
  THIRD,
} from "../helpers/lines.ts";
import { KEYS, ScriptedSession, show } from "../helpers/screen.tsx";
import { replyWithFsyncs, scraped } from "../metrics/replies.ts";

function tell(session, second, reading, origin = "etcd.log") {
  const stream = { key: "/var/lib/etcd", label: "cp1", origin, host: null };
  const reply = { text: JSON.stringify({ path: "/var/lib/etcd", ...reading }) };
  reduce(session.state, { type: "probe", probe: "data", stream, atMs: msAt(second), steadyMs: second * 1000, reply });
}

const share = (key, writer, writes, bytes) => ({ ...placeOfKey(key), key, writer, writes, bytes });

/** A minute in which one client rewrites a ConfigMap, so that the database grows by 100 kB a second. */
function watched(...lines) {
  const session = new ScriptedSession().write(logOf(running(), lines, quiet(100)));
  session.status = { data: "on", hasMetrics: true };
  for (const second of range(42, 102, 2)) {
    const shares = [
      share("/registry/configmaps/shop/table", "flag-sync", 4, 200_000),
      share("/registry/leases/kube-node-lease/n1", "kubelet", 20, 8000),
    ];
    tell(session, second, { writes: { intervalMs: 2000, shares } });
    const gauges = `etcd_mvcc_db_total_size_in_bytes ${second * 1e5}\netcd_server_quota_backend_bytes 2e8\netcd_mvcc_put_total ${12 * second}`;
    reduce(session.state, scraped(msAt(second), `${replyWithFsyncs(Array(second).fill(3))}\n${gauges}\n`));
  }
  return session;
}

describe("the Data view", () => {
  test("asks for a walk when it is opened, and shows the growth and the writers meanwhile", async () => {
    const session = watched();
    const text = await (await show(session)).press("6");
    expect(session.commands).toEqual([{ type: "data", insists: false }]);
    expect(text).toMatch(/database 10MB of 200MB, full in about 31m ─+ \+6MB a minute/);
    expect(text).toMatch(
      /> +100kB +2 +[ ▁-▇]+ configmaps \(1 key\) +flag-sync\n +4kB +10 .* leases \(1 key\) +kubelet/,
    );
  });

  test("sorts and filters", async () => {
    const screen = await show(watched());
    await screen.press("6", "s");
    expect(screen.selected()).toContain("leases");
    expect(await screen.press(..."/flag", KEYS.enter)).not.toContain("kubelet");
  });

  test("of a folder alone opens at once, and goes down to a key and up again", async () => {
    const session = new ScriptedSession();
    session.status = { data: "on" };
    tell(session, 1, await inspect(loaded("full-of-history")), null);
    const screen = await show(session);
    await expect(`${screen.text().split("\n").slice(1).join("\n")}\n`).toMatchFileSnapshot("frames/data-80x24.txt");
    expect(await screen.press(KEYS.enter, KEYS.enter, "y")).toMatch(
      /stored in configmaps\/shop[\s\S]*19\.6MB +1 +table +flag-sync/,
    );
    expect(screen.copied).toEqual(["/registry/configmaps/shop/table"]);
    expect(await screen.press(KEYS.escape, KEYS.escape)).toContain("scanreports");
  });

  test("over ssh says what following the WAL costs, before the key that starts it", async () => {
    const session = new ScriptedSession().write(logOf(running()));
    session.status = { data: "on-request" };
    const screen = await show(session);
    expect(await screen.press("d")).toMatch(/Press d to follow[\s\S]*Secrets/);
    await screen.press("d");
    expect(session.commands.map(({ insists }) => insists)).toEqual([false, true]);
  });

  test("shows a writer's name as text", async () => {
    const session = watched();
    tell(session, 101, {
      writes: { intervalMs: 1000, shares: [share("/a/b/\u001b[2J", "\u001b]0;x\u0007", 900, 9e8)] },
    });
    const screen = await show(session);
    expect(await screen.press("6")).toContain("\\x1b]0;x\\x07");
    expect(screen.raw()).not.toContain("\u0007");
  });
});

describe("the first screen", () => {
  test("when calm has the true times, the rates, the growth and the busiest keys", async () => {
    const text = (await show(watched())).text();
    expect(text).toMatch(/1 of 1 up, can lose 0; 12 writes\/s; fsync 4ms/);
    expect(text).toMatch(/database 10MB, 5% of quota, \+6MB a minute, full in about 31m/);
    expect(text).toMatch(
      /fsync latency.*p99[\s\S]* 3ms ┤ *─+[\s\S]*busiest keys[\s\S]*configmaps\/shop\/table +flag-sync/,
    );
  });

  test("at 80x24 keeps the line chart and the worst keys during an incident, under a notice", async () => {
    const stall = range(90, 99, 2).flatMap((second) => [
      slowFsync({ second, tookMs: 1900 }),
      slowWrite({ second, tookMs: 1950, key: "/registry/leases/kube-system/kube-scheduler" }),
    ]);
    const session = watched(stall);
    session.status.notes = ["The recording is on etcd's own disk."];
    expect((await show(session)).text()).toMatch(
      /SLOW DISK[\s\S]* ┤[\s\S]*quiet ┼[\s\S]*worst keys[\s\S]*kube-scheduler/,
    );
  });

  test("gives each member's version only while they differ", async () => {
    const logOfMember = (id, version) =>
      logOf(
        line({ msg: "starting an etcd server", name: `m-${id}`, "etcd-version": version, "local-member-id": id }),
        quiet(60),
      );
    const textWith = async (version) =>
      (
        await show(new ScriptedSession().write(logOfMember(SELF, "3.5.21"), "a").write(logOfMember(PEER, version), "b"))
      ).press("2");
    expect(await textWith("3.6.6")).toMatch(/m-a1 .* 3\.5\.21.*\n.*m-b2 .* 3\.6\.6/);
    expect(await textWith("3.5.21")).not.toContain("version");
  });
});

test("one change of membership is one event, though every member logs it twice", async () => {
  const added = [
    configuration({ second: 50, voters: [SELF, PEER, THIRD] }),
    line({
      second: 50,
      msg: "added member",
      "added-peer-id": THIRD,
      "added-peer-peer-urls": ["http://192.0.2.3:2380"],
    }),
  ];
  const logOfMember = (id) =>
    logOf(running({ voters: [SELF, PEER] }), added).replaceAll(`"msg":"${SELF} `, `"msg":"${id} `);
  const session = new ScriptedSession().write(logOfMember(SELF), "a").write(logOfMember(PEER), "b");
  expect((await (await show(session, 100, 40)).press("2")).match(/10:00:50 .*/g)).toEqual([
    expect.stringMatching(/^10:00:50 +member c3 added/),
  ]);
});
