import { CERTIFICATE_FLAGS } from "../../diagnose/certificates/faults.ts";
import { hostAndPort, peerUrlOf } from "../../diagnose/members/addresses.ts";
import type { CertificateFault, TlsReason, TlsRemedy } from "../../diagnose/remedies/tls.ts";
import { shellWord } from "../../text/safe.ts";
import type { Advisers, Steps } from "../advisers.ts";
import { deploymentOf } from "../deployments/index.ts";
import type { Deployment } from "../deployments/shared/deployment.ts";
import { avoid, change, lookAt, type NextStep, read, variable } from "../steps.ts";

function correctTheClock(where: string): Steps {
  return [
    read(
      `Check the clock on ${where}, and correct it if it is wrong.`,
      lookAt("clock", "timedatectl; chronyc tracking"),
    ),
    avoid(
      "Do not issue certificates while a clock is wrong. If every clock is right, this one was issued under a wrong one, and must be issued again.",
    ),
  ];
}

function checkExpiry(
  { label, showCertificates, renewCertificates }: Deployment,
  certificate: string | undefined,
): Steps {
  return [
    read(
      `See which certificate on ${label} has expired, and check that the clocks are right.`,
      showCertificates ?? (certificate && `openssl x509 -noout -dates -in ${certificate}`),
    ),
    ...renewCertificates,
  ];
}

const inPlace = ({ apiserver }: Deployment): string => (apiserver ? ` in ${apiserver.flagPlace}` : "");

export function showApiserverFlags({ apiserver }: Deployment): NextStep {
  return read(
    "On the apiserver's host, see the etcd address and certificates that it is given.",
    apiserver?.showFlags ?? "pgrep -a kube-apiserver | grep -o -e '--etcd-[^ ]*'",
  );
}

function pointAtEtcdsCa(deployment: Deployment): NextStep {
  const ca = deployment.settings["trusted-ca-file"];
  return change(
    `Set the apiserver's --etcd-cafile${inPlace(deployment)} to the CA that signed etcd's certificate${ca ? `, which is usually the one that etcd trusts itself: ${ca}` : ""}.`,
  );
}

/** etcdscope has read the file, so no step asks for a look at it. */
function mendFile(fault: CertificateFault, deployment: Deployment): Steps {
  const { role, path, subject } = fault;
  const reissue = (how: string): NextStep =>
    change(
      `Issue ${path} on ${subject.label} again, ${how}. etcd reads its own certificates anew at each connection, but the apiserver needs a restart.`,
    );
  switch (fault.reason) {
    case "not-yet-valid":
      return correctTheClock(subject.label);
    case "expired":
    case "expiring":
      return role.endsWith("-ca")
        ? [
            change(
              `Renew the CA in ${path} with the same key, which keeps valid all that it signed. Put it on every host, and restart one member at a time, and the apiservers.`,
            ),
          ]
        : deployment.renewCertificates;
    case "wrong-name":
      return [reissue(`from the same CA and with ${fault.address} among its SANs`)];
    case "not-allowed":
      return [reissue("with clientAuth in its extended key usage")];
    case "wrong-ca":
      return [
        fault.trusting.role === "apiserver-ca"
          ? pointAtEtcdsCa(deployment)
          : reissue(`from the CA in ${fault.trusting.path} on ${fault.truster.label}`),
        read(
          fault.trusting.role === "apiserver-ca"
            ? `If --etcd-cafile is right as it is, then ${path} is the wrong file, and must come from that CA.`
            : `If that certificate is right as it is, then ${CERTIFICATE_FLAGS[fault.trusting.role]} on ${fault.truster.label} is the wrong file. A new CA file needs a restart.`,
        ),
      ];
  }
}

function clientSteps(reason: TlsReason | null, deployment: Deployment, isOwnRefused: boolean): Steps {
  const { settings, hostPath, apiserver, label, flagPlace } = deployment;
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
  if (reason === "not-yet-valid") return correctTheClock(label);
  // On a control plane the caller is the apiserver or a peer, whose certificates are renewed with etcd's.
  if (reason === "expired")
    return apiserver || deployment.showCertificates
      ? checkExpiry(deployment, undefined)
      : [
          change(
            `The certificate that has expired is the caller's. If the clock on ${label} is right, issue that again and restart the caller. Others that were issued with it, etcd's own among them, may be due too.`,
          ),
        ];
  if (reason === "not-allowed")
    return [
      read(
        `Compare the client certificate's name and key usage with the allowed names and the revocation list in ${flagPlace}.`,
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

function peerSteps(reason: TlsReason | null, deployment: Deployment, address: string | null): Steps {
  const { label, settings, hostPath, flagPlace } = deployment;
  const [cert, ca] = [settings["peer-cert-file"], settings["peer-trusted-ca-file"]].map(hostPath);
  if (reason === "expired") return checkExpiry(deployment, cert);
  if (reason === "plain-http") return [change(`Give every member's peer URLs the same scheme, in ${flagPlace}.`)];
  const show = cert && `openssl x509 -noout -subject -ext subjectAltName,extendedKeyUsage -in ${cert}`;
  if (reason === "wrong-name")
    return [
      read(
        `The CA is fine. On ${label}, see whether the peer certificate's SANs hold both the address in its peer URL and the one that it connects from, and issue one that does.`,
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

export const TLS: Advisers<TlsRemedy> = {
  certificate: ({ fault }, { deployment }) => mendFile(fault, deployment),
  "client-tls": ({ reason, isOwnRefused, source }, { deployment }) => [
    ...clientSteps(reason, deployment, isOwnRefused),
    read(
      source
        ? `The latest came from ${source}: find the client or peer there.`
        : "The address in the evidence tells which client or peer it is.",
    ),
  ],
  "peer-tls": ({ peer, observer, reason, source }, { cluster }) => {
    // The side that logs the error is the one whose clock says that the certificate has not begun.
    if (reason === "not-yet-valid") return correctTheClock(observer.label);
    const peerUrl = peer && peerUrlOf(cluster, peer);
    const address = peer ? peerUrl && hostAndPort(peerUrl)[0] : source;
    // Members are set up alike, so an observer's paths are the best guess at those of a peer whose log was not read.
    return peerSteps(
      reason,
      deploymentOf(cluster, peer?.member ? peer : observer, { label: peer?.label ?? address ?? "each member" }),
      address,
    );
  },
  "apiserver-tls": ({ reason, refused }, { deployment }) => {
    const { settings, hostPath, apiserver } = deployment;
    const [ca, own, client] = [settings["trusted-ca-file"], settings["cert-file"], apiserver?.clientCertificate].map(
      hostPath,
    );
    if (reason === "not-yet-valid")
      return correctTheClock(refused === "etcd" ? "the apiserver's host" : deployment.label);
    if (reason === "expired") return checkExpiry(deployment, refused === "etcd" ? own : client);
    if (refused === "apiserver")
      return [
        read(
          "etcd refused the apiserver's --etcd-certfile. Check that it is a client's certificate from the CA that etcd trusts, and has not expired.",
          ca &&
            `openssl verify -purpose sslclient -CAfile ${ca} ${client ?? variable("CERT", "the file that --etcd-certfile names")}`,
        ),
        showApiserverFlags(deployment),
      ];
    const showOwn = own && `openssl x509 -noout -issuer -dates -ext subjectAltName -in ${own}`;
    return [
      reason === "wrong-ca"
        ? pointAtEtcdsCa(deployment)
        : change(
            `Have the apiserver's --etcd-servers${inPlace(deployment)} use an address that etcd's certificate names, or issue that again with the address among its SANs.`,
          ),
      showApiserverFlags(deployment),
      read("See who issued etcd's certificate, and which addresses it names.", showOwn),
    ];
  },
};
