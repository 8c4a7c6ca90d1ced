import { hostAndPort, peerUrlOf } from "../../diagnose/members/addresses.ts";
import type { RemedyFor, TlsReason, TrustRemedy } from "../../diagnose/remedies/remedy.ts";
import { shellWord } from "../../text/safe.ts";
import type { Advisers, Situation, Steps } from "../advisers.ts";
import { deploymentOf } from "../deployments/index.ts";
import type { Deployment } from "../deployments/shared/deployment.ts";
import { change, lookAt, type NextStep, read, variable } from "../steps.ts";

function connectionSteps(
  { reason, host, port, listenUrls }: RemedyFor<"apiserver-connection">,
  { deployment }: Situation,
): Steps {
  const { apiserver, settings, hostPath } = deployment;
  const flags = read(
    "On the apiserver's host, see the etcd address and certificates that it is given.",
    apiserver?.showFlags ?? "pgrep -a kube-apiserver | grep -o -e '--etcd-[^ ]*'",
  );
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

function checkExpiry(
  { label, showCertificates, renewCertificates }: Deployment,
  certificate: string | undefined,
): NextStep[] {
  return [
    read(
      `See which certificate on ${label} has expired, and check that the clocks are right.`,
      showCertificates ?? (certificate && `openssl x509 -noout -dates -in ${certificate}`),
    ),
    ...renewCertificates,
  ];
}

function clientSteps(reason: TlsReason | null, deployment: Deployment, isOwnRefused: boolean): NextStep[] {
  const { settings, hostPath, apiserver } = deployment;
  const [ca, own] = [settings["trusted-ca-file"], settings["cert-file"]].map(hostPath);
  if (isOwnRefused)
    return [
      read(
        "It is etcd's own certificate that was refused. Check its dates, that it names the address dialled, and that the other side trusts its CA. For a peer, check the peer certificate.",
        own && `openssl x509 -noout -issuer -dates -ext subjectAltName -in ${own}`,
      ),
    ];
  if (reason === "plain-http" || reason === "no-certificate")
    return [change("Give that client an https:// endpoint and its certificates, unless it was only a stray request.")];
  if (reason === "expired") return checkExpiry(deployment, undefined);
  if (reason === "not-allowed")
    return [
      read(
        `Compare the client certificate's name and key usage with the allowed names and the revocation list in ${deployment.flagPlace}.`,
      ),
    ];
  const client = hostPath(apiserver?.clientCertificate) ?? variable("CERT", "the certificate of the client");
  return [
    read(
      "Check that the client's certificate comes from etcd's CA, and that the client trusts that CA.",
      ca && `openssl verify -CAfile ${ca} ${client}`,
    ),
  ];
}

function peerSteps(reason: TlsReason | null, deployment: Deployment, address: string | null): NextStep[] {
  const { label, settings } = deployment;
  const [cert, ca] = [settings["peer-cert-file"], settings["peer-trusted-ca-file"]].map(deployment.hostPath);
  if (reason === "expired") return checkExpiry(deployment, cert);
  if (reason === "plain-http")
    return [change(`Give every member's peer URLs the same scheme, in ${deployment.flagPlace}.`)];
  const show = cert && `openssl x509 -noout -subject -ext subjectAltName,extendedKeyUsage -in ${cert}`;
  if (reason === "wrong-name")
    return [
      read(
        `The CA is fine. On ${label}, see whether the peer certificate's SANs hold the address that it connects from, and issue one that does.`,
        show,
      ),
    ];
  if (reason === "not-allowed")
    return [
      read(
        `On ${label}, compare the peer certificate's name and usage with the others' --peer-cert-allowed-cn, --peer-cert-allowed-hostname and --peer-crl-file.`,
        show,
      ),
    ];
  const named = address
    ? `${/^[\d.]+$|:/.test(address) ? "-verify_ip" : "-verify_hostname"} ${shellWord(address)} `
    : "";
  return [
    read(
      `Check that the peer certificate on ${label} comes from the members' common CA${address ? ", and names its peer address" : ""}.`,
      cert && ca && `openssl verify ${named}-CAfile ${ca} ${cert}`,
    ),
    read("Compare etcd's peer CA between the hosts: it must be the same.", ca && `sha256sum ${ca}`),
  ];
}

export const TRUST: Advisers<TrustRemedy> = {
  "apiserver-connection": connectionSteps,
  "client-tls": ({ reason, isOwnRefused, source }, { deployment }) => [
    ...clientSteps(reason, deployment, isOwnRefused),
    read(
      source
        ? `The latest came from ${source}: find the client or peer there.`
        : "The address in the evidence tells which client or peer it is.",
    ),
  ],
  "peer-tls": ({ peer, observer, reason, source }, { cluster }) => {
    const peerUrl = peer && peerUrlOf(cluster, peer);
    const address = peer ? peerUrl && hostAndPort(peerUrl)[0] : source;
    // Members are set up alike, so an observer's paths are the best guess at those of a peer whose log was not read.
    const deployment = deploymentOf(cluster, peer?.member ? peer : observer, peer?.label ?? address ?? "each member");
    return peerSteps(reason, deployment, address);
  },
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
