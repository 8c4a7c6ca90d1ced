import { startGivenUp } from "../life-cycle.ts";
import type { MessageRow } from "../row.ts";
import { rows } from "./rows.ts";

/** What goes wrong as etcd starts. */
export const startingCatalogue: readonly MessageRow[] = [
  ...rows(
    { fact: startGivenUp },
    {
      "The name in a peer URL did not resolve within 30 s. etcd exits, unless it can join without that name.": [
        "failed to resolve URL Host; returning",
        "could not resolve host *",
      ],
      "The start failed with this error, and etcd exits.": [
        "bootstrap failed",
        "creating peer listener failed",
        "Failed to validate schema",
      ],
    },
  ),
  ...rows(
    {},
    {
      "The name in a peer URL does not resolve yet. etcd tries for 30 s, and then exits.": [
        "failed to resolve URL Host",
        "failed resolving host *",
      ],
      "A peer URL is not valid.": ["failed to parse URL Host while resolving URL"],
      "The members could not be found through DNS SRV records.": [
        "failed to resolve during SRV discovery",
        "failed to validate discovered endpoints",
      ],
      "The discovery service does not answer.": [
        "failed to get from discovery server",
        "error while waiting for peers",
        "retry connecting to discovery service",
        "failed to get cluster size from discovery service",
        "failed to get cluster members from discovery service",
        "failed to register members itself to the discovery service",
        "discovery failed to get cluster",
        "discovery failed to join cluster",
        "failed to join discovery cluster*",
      ],
      "The discovery token has been used before. A new cluster needs a new one.": [
        "member has been registered with discovery service",
        "but could not find valid cluster configuration",
        "check data dir if previous bootstrap succeeded",
        "or use a new discovery token if previous bootstrap failed",
        "member with duplicated name has already been registered",
        "cURL the discovery token URL for details",
        "do not reuse discovery token*",
        "failed to bootstrap; discovery token was already used",
        "discovery cluster is full, falling back to proxy",
      ],
      "The flags do not say which cluster this member is in.": [
        "failed to start",
        "forgot to set --initial-cluster?",
        "forgot to set --initial-advertise-peer-urls?",
        "--discovery flag is not set",
        "V2 discovery settings *",
        "V3 discovery settings *",
      ],
      "This member was removed from the cluster, and cannot use its old data again.": [
        "data-dir used by this member must be removed",
        "the data-dir used by this member must be removed*",
      ],
      "The data still holds v2 keys, which 3.6 refuses.": [
        "illegal v2store content",
        "detected custom v2store content*",
        "WARNING: --v2-deprecation=write-only-skip-check*",
      ],
      "--auth-token is not valid.": [
        "failed to create token provider",
        "invalid token option",
        "unknown token type",
        "problem loading JWT options",
      ],
      "A certificate or key file is missing or not valid.": [
        "failed to find peer cert files",
        "failed to create peer certificate",
        "failed to find client cert files",
        "failed to create client certificate",
      ],
      "A self-signed certificate could not be made.": [
        "cannot generate cert",
        "cannot create cert directory",
        "cannot generate random number",
        "cannot generate ECDSA key",
        "cannot generate x509 certificate",
        "cannot cert file",
        "cannot key file",
      ],
      "The HTTP gateway could not be set up.": [
        "grpc gateway failed to dial",
        "registerGateway failed",
        "failed to setup grpc-gateway client",
        "Configure http server failed",
        "Configure https server failed",
      ],
      "systemd was not told that etcd is ready, and may stop it.": [
        "failed to notify systemd for readiness*",
        "forgot to set Type=notify in systemd service file?",
      ],
      "No address fits --set-member-localaddr.": ["unable to set a member local address*"],
      "The v2 proxy could not store its list of members.": ["proxy failed to *"],
    },
  ),
];
