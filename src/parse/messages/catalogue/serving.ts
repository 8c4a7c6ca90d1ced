import type { MessageRow } from "../row.ts";
import { rows } from "./rows.ts";

/** Clients, logins, health checks and limits. */
export const servingCatalogue: readonly MessageRow[] = [
  ...rows(
    { signal: "fd-limit", fields: { used: "used", limit: "limit" } },
    {
      "etcd is close to its limit of open files.": [
        "80% of file descriptors are used",
        "80% of the file descriptor limit is used [used = <used>, limit = <limit>]",
      ],
    },
  ),
  ...rows(
    { signal: "overload", when: /too many requests/ },
    {
      "etcd refuses writes, as applying lags over 5,000 entries behind.": [
        "failed to revoke lease",
        "failed to apply request*",
        "failed to revoke * (<detail>)",
      ],
    },
  ),
  ...rows(
    { signal: "wrong-password", fields: { user: "user" } },
    {
      "A login failed: the user or the password is wrong.": [
        "invalid authentication was requested",
        "incorrect password",
        "invalid authentication request to user <user> was issued",
        "authentication failed, invalid password for user <user>",
      ],
    },
  ),
  ...rows(
    { signal: "token-rejected", field: "" },
    {
      "A client's auth token has expired, or is from before a restart.": [
        "invalid auth token",
        "invalid auth token: *",
      ],
      "A client's JWT has expired, or is not signed with this member's key.": [
        "failed to parse a JWT token",
        "failed to obtain claims from a JWT token",
        "failed to obtain user claims from jwt token",
        "failed to obtain revision claims from jwt token",
        "failed to parse jwt token*",
      ],
      "A client's token is from before the users or roles last changed.": [
        "request auth revision is less than current node auth revision",
      ],
    },
  ),
  ...rows(
    { signal: "token-rejected", when: /invalid auth token/ },
    {
      "A lease could not expire, because etcd's own token was refused.": ["failed to revoke lease"],
    },
  ),
  ...rows(
    { signal: "token-rejected", when: /revision in header is old/ },
    {
      "A write was refused, as its token is from before the users or roles last changed.": ["failed to apply request*"],
    },
  ),
  ...rows(
    { isFailure: true, when: /request timed out|no leader/ },
    {
      "A v2 request failed, as raft did not commit it in time.": [
        "v2 response error",
        "unexpected v2 response error",
        "got unexpected response error*",
      ],
    },
  ),
  ...rows(
    { isFailure: true, isHealthCheck: true },
    {
      "The health probe fails, as this member has no leader.": [
        "serving /health false; no leader",
        "/health error; no leader*",
        "/health error*NO LEADER",
      ],
      "The health probe fails, as reads time out. kubelet may kill etcd for this.": [
        "serving /health false; Range fails",
        "serving /health false; QGET fails",
        "/health error*",
      ],
      "A liveness or readiness check failed; the line says which.": ["Health check error"],
    },
  ),
  ...rows(
    { isFailure: true },
    {
      "An expired lease could not be revoked, so its keys stay. Writes may be failing.": [
        "failed to revoke lease",
        "failed to revoke * (",
      ],
      "A read failed, as raft could not confirm the leader.": [
        "failed to get read index from Raft",
        "failed to get read index from raft*",
      ],
      "A listener failed, and this member no longer serves on it.": [
        "setting up serving from embedded etcd failed.",
        "stopping insecure grpc server due to error",
        "stopped insecure grpc server due to error",
        "stopping secure grpc server due to error",
        "stopped secure grpc server due to error",
      ],
    },
  ),
  ...rows(
    {},
    {
      "A request was refused as it was applied; the error says why.": ["failed to apply request*"],
      "A read-only transaction failed, usually because its client gave up.": ["unexpected error during readonly txn"],
      "A lease could not be renewed in time.": [
        "Unexpected lease renew context error",
        "Failed to check current member's leadership",
      ],
      "A watch ended with an error that etcd does not expect.": ["unexpected error code"],
      "A health probe asked for something that does not exist.": [
        "Health request error",
        "some health checks cannot be excluded",
      ],
      "A client asked for an alarm that etcd does not have.": ["unimplemented alarm deactivation"],
      "An HTTP request named a host that is not in --host-whitelist.": [
        "rejecting HTTP request to prevent DNS rebinding attacks",
      ],
      "The number of open files cannot be read, so etcd will not warn of its limit.": [
        "failed to get file descriptor usage",
        "failed to get file descriptor limit",
        "cannot monitor file descriptor usage*",
      ],
      "A client's user or role does not exist.": [
        "cannot find a user for permission check",
        "'has-role' requested for non-existing user",
        "user doesn't exist",
        "failed to create a merged permission",
      ],
      "The root user and role cannot be removed while auth is on.": [
        "cannot delete 'root' user",
        "cannot delete 'root' role",
        "'root' user cannot revoke 'root' role",
      ],
      "A certificate's name does not count as a login through the HTTP gateway.": [
        "ignoring common name in gRPC-gateway proxy request",
      ],
      "etcd could not make a token for its own work.": [
        "failed to generate prefix of internally used token",
        "failed to assign token for lease revoking",
      ],
      "A v2 client is not allowed what it asked for.": [
        "malformed basic auth encoding",
        "a user does not have root role for resource",
        "invalid access for user on key",
        "invalid access for a guest role on key",
      ],
      "The v2 API's auth settings could not be read or changed.": [
        "failed to create auth directories",
        "failed to detect auth settings",
        "internal bookkeeping value for enabled isn't valid JSON",
        "failed to create a guest role; aborting auth enable",
        "failed to enable auth",
        "failed to disable auth",
      ],
      "A v2 request failed.": ["v2 response error", "unexpected v2 response error", "got unexpected response error*"],
      "An HTTP answer could not be written, usually because the client had gone.": [
        "failed to encode *",
        "failed to write key event",
        "failed to marshal leader stats",
      ],
    },
  ),
];
