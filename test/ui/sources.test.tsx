import { describe, expect, onTestFinished, test, vi } from "vitest";
import { paced } from "../../src/ui/hooks/paced.ts";
import { safetyOf } from "../../src/wording/safety.ts";
import {
  configuration,
  elected,
  line,
  logOf,
  PEER,
  quiet,
  running,
  SELF,
  slowFsync,
  slowRead,
  THIRD,
} from "../helpers/lines.ts";
import { ScriptedSession, show } from "../helpers/screen.tsx";
import { klog } from "../kubernetes/helpers.ts";
import { FakeHost, IN_POD } from "../probes/fake-host.ts";

describe("with the host's figures", () => {
  async function flooded() {
    const host = new FakeHost({ lines: [62, 64, 66].map((second) => slowRead({ second, tookMs: 1900 })) });
    host.start(900, "dd", { cgroup: IN_POD, files: ["/build/out"] });
    await host.until(60);
    await host.until(66, { writes: 100, writeMs: 40_000, writeBytes: 360e6, 900: { writeBytes: 360e6 } });
    return show(Object.assign(new ScriptedSession(), { state: host.state, idleMs: 0 }), 100, 50);
  }

  test("the box names the process once, under Who", async () => {
    const text = (await flooded()).text();
    expect(text).toMatch(/Who +dd \(pod ci\/builder-7\) wrote 180MB\/s to vda/);
    expect(/Why[\s\S]*?Who/.exec(text)[0]).not.toContain("dd");
  });

  test("Load has the disk's latency and the suspect process, and the timeline has the host", async () => {
    const screen = await flooded();
    expect(await screen.press("3")).toMatch(
      /disk latency .* 400ms! +400ms![\s\S]*> dd SUSPECT +900 .*180MB\/s.*ci\/builder-7/,
    );
    expect(await screen.press("i")).toMatch(/Timeline[\s\S]*10:01:02 host of cp1 .*vda 400ms/);
  });
});

describe("with Kubernetes' logs", () => {
  const lost = klog({
    second: 19,
    level: "I",
    text: "failed to renew lease kube-system/kube-scheduler: context deadline exceeded",
  });
  const beside = (etcdLines) =>
    new ScriptedSession().write(
      logOf(
        etcdLines.flat(3).map((text) => `[pod/etcd-cp1/etcd] ${text}`),
        `[pod/kube-scheduler-cp1/kube-scheduler] ${lost}`,
      ),
    );

  test("a lost lease leads the impact, and is on Members, Load and the timeline", async () => {
    const stall = [14, 20].map((second) => [slowFsync({ second, tookMs: 6000 }), slowRead({ second, tookMs: 6000 })]);
    const screen = await show(beside([running(), stall]), 100, 50);
    expect(screen.text()).toMatch(/Impact +kube-scheduler lost its lease at 10:00:19/);
    expect(await screen.press("2")).toMatch(/Kubernetes on each host.*\n.*scheduler lost its lease/);
    expect(await screen.press("3")).toMatch(/k8s errors\/s +·+[▁-█]/);
    expect(await screen.press("i")).toMatch(/Timeline[\s\S]*10:00:19 scheduler +lost its lease/);
  });

  test("t changes the times inside sentences too, but not those in a raw line", async () => {
    vi.stubEnv("TZ", "Asia/Kolkata");
    onTestFinished(() => void vi.unstubAllEnvs());
    const stall = [14, 20].map((second) => [slowFsync({ second, tookMs: 6000 }), slowRead({ second, tookMs: 6000 })]);
    const screen = await show(beside([running(), stall]), 100, 50);
    expect(await screen.press("t")).toMatch(/Impact +kube-scheduler lost its lease at 15:30:19/);
    const page = await screen.press("i");
    expect(page).toMatch(/2 times until 15:30:20, up to 6\.00s[\s\S]*- 15:30:14\.000 slow fdatasync/);
    expect(page).not.toContain("10:00:");
    expect(await screen.press("l")).toContain("T10:00:14.000Z");
  });

  test("trouble that etcd's log does not explain is not called quiet", async () => {
    const text = (await show(beside([running(), quiet(25)]))).text();
    expect(text).toMatch(/KUBERNETES: trouble \ds ago[\s\S]*lost its lease/);
    expect(text).not.toContain("QUIET");
  });
});

describe("during kubeadm init, the checklist", () => {
  const says = (component, second, text) => `[pod/${component}-cp1/${component}] ${klog({ second, level: "I", text })}`;
  const leads = (component, second) => says(component, second, `successfully acquired lease kube-system/${component}`);
  const etcd = [
    line({ second: 0, msg: "starting an etcd server", name: "cp1" }),
    line({ second: 0, msg: "starting local member", "local-member-id": SELF }),
    ...running(),
    line({ second: 1, msg: "ready to serve client requests" }),
    quiet(12),
  ].map((text) => `[pod/etcd-cp1/etcd] ${text}`);
  const started = says("kube-apiserver", 2, "Version: v1.34.3");
  const serving = says("kube-apiserver", 5, "Serving securely on [::]:6443");
  const textAfter = async (...lines) => (await show(new ScriptedSession().write(logOf(etcd, lines)))).text();

  test("waits for the apiserver once etcd serves", async () => {
    expect(await textAfter(started)).toMatch(
      /✓ serving .*\n ○ apiserver connected +waiting for 14s\n ○ controller-manager and scheduler leading\n/,
    );
  });

  test("says why the apiserver does not connect", async () => {
    const refused =
      'grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2378", }. Err: connection refused';
    expect(await textAfter(started, says("kube-apiserver", 11, refused))).toMatch(
      /○ apiserver connected [\s\S]*\n kube-apiserver could not reach etcd at 127\.0\.0\.1:2378/,
    );
  });

  test("then waits for both of the leaders", async () => {
    expect(await textAfter(started, serving, leads("kube-scheduler", 7))).toMatch(
      /✓ apiserver connected +\+5s\n ○ controller-manager and scheduler leading +waiting for 14s/,
    );
  });

  test("stays for a while once they lead, and then gives way to the chart", async () => {
    const all = [started, serving, leads("kube-scheduler", 7), leads("kube-controller-manager", 9)];
    expect(await textAfter(...all)).toMatch(/✓ controller-manager and scheduler leading +\+9s/);
    const text = await textAfter(...all, `[pod/etcd-cp1/etcd] ${quiet(40)}`);
    expect(text).toContain("apply latency");
    expect(text).not.toContain("start-up");
  });
});

test("a voter whose log is not read is listed as its peer sees it", async () => {
  const lines = [
    configuration({ second: 0, voters: [SELF, PEER, THIRD] }),
    elected({ second: 0, leader: SELF, term: 2 }),
    [PEER, THIRD].map((id) => line({ second: 0, msg: "peer became active", "peer-id": id })),
    line({
      second: 30,
      level: "warn",
      msg: "peer became inactive (message send to peer failed)",
      "peer-id": THIRD,
      error: "connection refused",
    }),
  ];
  const text = (await show(new ScriptedSession().write(logOf(lines)))).text();
  expect(text).toMatch(/2 of 3 up: restarting .* would stop writes ─\n.*LEADER .*b2 up .*c3 DOWN/);
});

test.each([
  [{ state: "quiet", voters: 3, votersUp: 3, canLose: 1 }, "3 of 3 up, can lose 1"],
  [{ state: "degraded", voters: 3, votersUp: 2, canLose: 0 }, "2 of 3 up: restarting cp1 or cp2 would stop writes"],
  [{ state: "down", voters: 3, votersUp: 1, canLose: 0 }, "1 of 3 up: no writes until 2 are"],
  [{ state: "down", voters: 3, votersUp: 3, canLose: 0 }, "3 of 3 up, but they cannot serve"],
  [{ state: "quiet", voters: 3, votersUp: null, canLose: null }, "3 voters; the log does not say which are up"],
  [{ state: "quiet", voters: 1, votersUp: 1, canLose: 0 }, "the only voter: restarting it stops writes"],
])("what is safe for %j", (status, wording) => {
  const each = ["cp2", "cp1", "cp3"].map((label, place) => ({ label, isUp: place < status.votersUp }));
  expect(safetyOf({ ...status, each }).wordings[0]).toBe(wording);
});

test("in a flood, frames keep their pace and each comes right after a read", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let readAt = 0;
  const delaysMs = [];
  const frames = paced(() => delaysMs.push(performance.now() - readAt), 180);
  for (let read = 0; read < 100; read++) {
    readAt = performance.now();
    frames.request();
    vi.advanceTimersByTime(90);
  }
  expect(delaysMs.length).toBeLessThanOrEqual(53);
  expect(delaysMs.length).toBeGreaterThan(45);
  expect(Math.max(...delaysMs)).toBeLessThanOrEqual(10);
});
