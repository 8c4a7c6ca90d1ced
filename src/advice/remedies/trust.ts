import type { RemedyFor, TrustRemedy } from "../../diagnose/remedies/remedy.ts";
import { shellWord } from "../../text/safe.ts";
import type { Advisers, Situation, Steps } from "../advisers.ts";
import { change, lookAt, read } from "../steps.ts";
import { showApiserverFlags } from "./tls.ts";

function connectionSteps(
  { reason, host, port, listenUrls }: RemedyFor<"apiserver-connection">,
  { deployment }: Situation,
): Steps {
  const { apiserver, settings, hostPath } = deployment;
  const flags = showApiserverFlags(deployment);
  const place = apiserver ? ` in ${apiserver.flagPlace}` : "";
  if (["wrong-address", "no-port", "plain-http"].includes(reason))
    return [
      flags,
      change(
        `Set the apiserver's --etcd-servers${place} to an address that etcd listens on${listenUrls && `: ${listenUrls}`}.`,
      ),
    ];
  if (reason === "certificate" || reason === "missing-file") {
    const [ca, client] = [settings["trusted-ca-file"], apiserver?.clientCertificate].map(hostPath);
    return [
      flags,
      read(
        "Check that its --etcd-certfile exists, has not expired and is from etcd's CA.",
        ca && client && `openssl verify -CAfile ${ca} ${client}`,
      ),
      read(
        "Check that its --etcd-cafile is the CA of etcd's own certificate, and that this names the address dialled.",
      ),
    ];
  }
  return [
    flags,
    reason === "dns"
      ? read("See whether the name resolves there.", `getent hosts -- ${shellWord(host)}`)
      : read(
          "On etcd's host, see what listens on that port. If etcd does, look for a firewall between them.",
          lookAt("ports", `ss -ltnp 'sport = :${port}'`),
        ),
  ];
}

export const TRUST: Advisers<TrustRemedy> = {
  "apiserver-connection": connectionSteps,
  "wrong-password": () => [
    read(
      "Find the client that has an old password. etcd does not log its address, so look at who is connected.",
      "ss -tnp | grep -E '\"(etcd|k3s)'",
    ),
  ],
  "token-rejected": () => [
    change(
      "Have the clients log in again, or restart them. A simple token expires after 5 idle minutes, and does not survive a restart.",
    ),
    read("With JWT tokens, check that every member has the same keys in --auth-token, and the same time."),
  ],
  "login-storm": () => [
    change(
      "Have that client keep its connection and token, or log in with a certificate. A lower --bcrypt-cost makes each login cheaper.",
    ),
  ],
  "clock-drift": () => [
    read(
      "Check time synchronisation on each host. A very slow reply also shows as drift.",
      lookAt("clock", "timedatectl; chronyc tracking"),
    ),
  ],
};
