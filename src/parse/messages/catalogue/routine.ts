import type { MessageRow } from "../row.ts";
import { rows } from "./rows.ts";

/** Warnings that a healthy etcd logs too, and lines that only repeat what another says. */
export const routineCatalogue: readonly MessageRow[] = [
  ...rows(
    { isRoutine: true },
    {
      "A flag is deprecated, and still works in this version. Use the flag that the line names in its place, before an upgrade drops it.":
        [
          "--* is deprecated",
          "Flag `*` is deprecated",
          "AllowedCN is deprecated*",
          "AllowedHostname is deprecated*",
          "V2 discovery is deprecated!",
          "Setting deprecated feature gate *",
          "Setting GA feature gate *",
          "Overriding default of * feature gate",
          "[WARNING] Deprecated *",
        ],
      "A flag of an older version was given, and is ignored. Take it off to silence this.": [
        "flag is no longer supported - ignoring",
      ],
      "An ETCD_ variable in the environment is not one of etcd's settings, and is ignored. Kubernetes adds such variables for a Service named etcd, unless the pod has enableServiceLinks: false.":
        [
          "unrecognized environment variable*",
          "found invalid environment variable*",
          "cannot set special environment variable",
        ],
      "HTTP and gRPC share the client port, as they do by default. --listen-client-http-urls gives HTTP a port of its own, which silences this.":
        ["Running http and grpc server on single port*"],
      "The default kind of auth token is in use. It matters only if auth is turned on. JWT tokens, set with --auth-token, silence this.":
        ["simple token is not cryptographically signed"],
      "A folder of etcd's can be read by other users; mode 0700 is advised. chmod 700 on that folder silences this.": [
        "check file permission*",
      ],
      "A setting was left at its default.": [
        "'data-dir' was empty; using default",
        "no data-dir provided*",
        "it isn't recommended to use default name*",
        "advertise client URLs are not set",
      ],
      "This URL is plain HTTP, so the certificates do not apply to it.": [
        "scheme is * while *",
        "The scheme of * url * is HTTP",
      ],
      "Certificates were given, so none are generated.": [
        "ignoring client auto TLS since certs given",
        "ignoring peer auto TLS since certs given",
      ],
      "etcd is making a self-signed certificate, as it was asked to.": ["automatically generate certificates"],
      "Lease checkpoints are on, but do not survive a restart.": [
        "Detected that checkpointing is enabled without persistence*",
      ],
      "The quota is above the 8 GB that etcd advises.": ["quota exceeds the maximum value"],
      "The limit on a request's size is above the 10 MB that etcd advises.": ["exceeded recommended request limit"],
      "A setting was out of range, and the nearest valid one is used.": [
        "adjusting watch progress notify interval to minimum period",
        "use default bcrypt cost instead of the invalid given cost",
        "unknown JWT options",
      ],
      "Discovery is skipped, as this member already has its data.": [
        "discovery token is ignored*",
        "discovery token ignored*",
        "DNS SRV discovery ignored*",
      ],
      "etcd runs on a processor that it is not tested on, as it was told to.": [
        "running etcd on unsupported architecture*",
      ],
      "This member has data from an earlier start.": ["the server is already initialized as member before*"],
      "A file that is not etcd's lies in its data folder, and is ignored. Move it out to silence this.": [
        "found invalid file under data directory",
        "found invalid file/dir *",
        "ignored file in WAL directory",
        "ignored file * in wal",
        "found unexpected non-snap file; skipping",
        "skipped unexpected non snapshot file*",
      ],
      "The database has yet to record how far it has applied, as in a new or restored cluster.": [
        "consistent index was never saved*",
      ],
      "The database does not record its version yet, as before the first snapshot after a start or upgrade. It stops with that snapshot; before 3.6.5, a known fault makes it repeat.":
        [
          "Failed to detect schema version",
          "Failed to detect storage schema version*",
          "failed to update storage version",
        ],
      "A client went away in the middle of a watch or a lease keep-alive. Nothing is lost. Only that client can silence it, by closing its streams before it exits.":
        [
          "failed to receive watch request from gRPC stream*",
          "failed to send watch response to gRPC stream*",
          "failed to send watch control response to gRPC stream*",
          "failed to send pending watch response to gRPC stream",
          "failed to receive lease keepalive request from gRPC stream*",
          "failed to send lease keepalive response to gRPC stream*",
        ],
      "gRPC noted that a client's connection closed.": ["grpc: *", "transport: *", "[core] *", "[transport] *"],
      "A connection to a peer was closed or replaced, as it is when either side restarts.": [
        "closed TCP streaming connection with remote peer",
        "closed an existing TCP streaming connection*",
        "closed the TCP streaming connection*",
        "lost the TCP streaming connection*",
        "stopped TCP streaming connection with remote peer",
        "stopped streaming with peer*",
        "failed to close connection with remote peer",
        "failed to close remote peer connection",
        "failed to close connection",
      ],
      "An old WAL file is still in use, and will be deleted later. It stops after the next raft snapshot, which a lower --snapshot-count brings sooner.":
        ["failed to lock file"],
      "A connection to a peer was made. 3.4 logs it as a warning.": [
        "established TCP streaming connection with remote peer",
        "started stream writer with remote peer",
        "stopped stream reader with remote peer",
      ],
      "A peer did not say whether a downgrade is on. The line before it says why.": [
        "failed to get downgrade enabled status",
      ],
      "This comes with each late heartbeat in 3.4 and older.": ["server is likely overloaded"],
      "This comes with each slow apply in 3.2 and older.": ["avoid queries with large range/delete range!"],
      "The answer to a read's earlier attempt came after its retry.": ["ignored out-of-date read index response*"],
      "etcd is shutting down, and drops what it was doing.": [
        "server has stopped; skipping *",
        "stopped publish because server is *",
        "aborting * server is stopped",
        "aborting publish because server is stopped",
        "canceled sending merged snapshot; server stopping",
        "closing peer listener",
        "closing client listener",
        "skipped leadership transfer for stopping non-leader member",
      ],
      "A leader's duty reached a member that no longer leads, and the new leader takes it over.": [
        "Ignore the checkpoint request because*",
        "Ignore the lease revoking request because*",
        "Current member isn't a leader",
      ],
      "The member was already gone when its removal was applied again.": [
        "skipped removing already removed member",
        "skipped removing already removed peer",
        "skipped attributes update of removed member",
      ],
      "A peer was too far ahead or behind for its hash to be compared this time.": [
        "found different compact revision values from remote peer",
        "cannot fetch hash from slow remote peer",
        "cannot fetch hash from remote peer; local member is behind",
        "skipped revision in compaction hash check*",
        "Skipped peer's hash",
      ],
      "The gRPC health service changed its answer, as it does around a defragmentation.": [
        "grpc service status changed",
      ],
      "A learner or a removed member may not stand for election.": ["<id> is unpromotable"],
      "An election waits for a change of membership to be applied.": ["<id> cannot campaign at term"],
      "Raft is finding where a follower's log and the leader's part.": [
        "index(*) is out of range [0, lastIndex(*)] in findConflictByTerm",
      ],
      "The user already has that role, or never had it.": [
        "ignored grant role request to a user",
        "attempted to grant a duplicate role for a user",
        "attempted to revoke a ungranted role for a user",
      ],
      "A member runs a newer version than the leader, as during an upgrade.": [
        "leader found higher-versioned member",
        "member * has a higher version",
        "the local etcd version * is not up-to-date",
        "remotes server has mismatching etcd version",
      ],
      "gRPC's metrics will be missing.": ["etcdserver: failed to register grpc metrics"],
      "The HTTP path already has a handler from the program that embeds etcd.": [
        "path is already registered by user handler",
      ],
    },
  ),
  ...rows(
    { isRoutine: true, when: /shouldApplyV3 false|"shouldApplyV3": ?false/ },
    {
      "A start went through its WAL again, and met a change of membership that had been refused before.": [
        "Validation on configuration change failed",
      ],
    },
  ),
  ...rows(
    { isRoutine: true, when: /closed|been stopped|server stopped/ },
    {
      "A listener was closed, as it is at every shutdown.": [
        "setting up serving from embedded etcd failed.",
        "stopping insecure grpc server due to error",
        "stopped insecure grpc server due to error",
        "stopping secure grpc server due to error",
        "stopped secure grpc server due to error",
      ],
    },
  ),
  ...rows(
    { isRoutine: true, when: /lease not found|required revision has been compacted|requested lease not found/ },
    {
      "The lease or revision that a request named was gone already.": [
        "failed to revoke lease",
        "failed to apply request*",
        "failed to revoke *",
      ],
    },
  ),
];
