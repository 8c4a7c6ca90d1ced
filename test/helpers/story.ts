import { readFixture } from "./files.ts";

export const linesOf = (path) => readFixture(path).toString().trimEnd().split("\n");

/** Every file in fixtures/shapes tells this story: these are the figures of its one member. */
export const STORY = {
  id: "a1b2c3d4e5f60718",
  raft: { role: "leader", term: 5, leader: "a1b2c3d4e5f60718" },
  slowRequests: { count: 3, maxMs: 1500 },
  applyWarnings: { count: 3, maxMs: 1500 },
  slowFsyncs: { count: 1, maxMs: 1400 },
  worstKeys: [
    { key: "/registry/leases/kube-system/kube-scheduler", maxMs: 1500 },
    { key: "/registry/configmaps/", maxMs: 750 },
    { key: "/registry/pods/demo/web-0", maxMs: 250.5 },
  ],
};

export const ZAP_STORY = linesOf("shapes/zap-json.log");
export const CAPNSLOG_STORY = linesOf("shapes/capnslog-3.3.log");
export const CONSOLE_STORY = linesOf("shapes/zap-console.log");

/** The time of one of the story's lines, as a collector would write it. */
export const timeOf = (line) => `2025-03-04T${/\d\d:\d\d:\d\d\.\d{3}/.exec(line)[0]}Z`;
