import { databasePane } from "./data/DatabasePane.tsx";
import { storedPane } from "./data/StoredPane.tsx";
import { busiestPane, writesPane } from "./data/WritesPane.tsx";
import { incidentsPane } from "./incidents/IncidentsPane.tsx";
import { previewPane } from "./incidents/preview.ts";
import { clientsPane } from "./load/ClientsPane.tsx";
import { loadPane } from "./load/LoadPane.tsx";
import { processesPane } from "./load/ProcessesPane.tsx";
import { logPane } from "./log/LogPane.tsx";
import { meaningPane } from "./log/MeaningPane.tsx";
import { messagesPane } from "./log/MessagesPane.tsx";
import { controlPlanePane } from "./members/ControlPlanePane.tsx";
import { eventsPane } from "./members/EventsPane.tsx";
import { leadersPane } from "./members/LeadersPane.tsx";
import { membersPane } from "./members/MembersPane.tsx";
import { keysPane } from "./now/KeysPane.tsx";
import { latencyPane } from "./now/LatencyPane.tsx";
import { measuredPane } from "./now/MeasuredPane.tsx";
import { raftPane } from "./now/RaftPane.tsx";
import { startupPane } from "./now/StartupPane.tsx";
import { statusPane } from "./now/StatusPane.tsx";
import { waitingPane } from "./WaitingPane.tsx";

/** Where rows are short, they go to the panes in this order. */
export const PANES = {
  waiting: waitingPane,
  status: statusPane,
  database: databasePane,
  raft: raftPane,
  writes: writesPane,
  stored: storedPane,
  members: membersPane,
  load: loadPane,
  log: logPane,
  meaning: meaningPane,
  startup: startupPane,
  keys: keysPane,
  latency: latencyPane,
  measured: measuredPane,
  busiest: busiestPane,
  leaders: leadersPane,
  controlPlane: controlPlanePane,
  incidents: incidentsPane,
  preview: previewPane,
  events: eventsPane,
  processes: processesPane,
  clients: clientsPane,
  messages: messagesPane,
};

export type PaneId = keyof typeof PANES;
