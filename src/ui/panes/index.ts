import type { PaneId } from "../view.ts";
import { eventList } from "./events.ts";
import { incidentList } from "./incidents.ts";
import { keyList } from "./keys.ts";
import { latencyPicture } from "./latency.ts";
import { memberList } from "./members.ts";
import { metricsPicture } from "./metrics.ts";
import type { Pane } from "./pane.ts";
import { raftPicture } from "./raft.ts";
import { startupPicture } from "./startup.ts";

export const PANES: Readonly<Record<PaneId, Pane>> = {
  raft: { picture: raftPicture },
  latency: { picture: (scene, size) => startupPicture(scene, size) ?? latencyPicture(scene, size) },
  metrics: { picture: metricsPicture },
  keys: { list: keyList },
  incidents: { list: incidentList },
  members: { list: memberList },
  events: { list: eventList },
};
