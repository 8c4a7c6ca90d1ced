import { uniq } from "es-toolkit";
import { formatSpan, listInWords, MINUTE_MS, plural } from "../../../text/format.ts";
import { subjectOf } from "../../cluster.ts";
import { defineCause } from "../define.ts";
import type { StallCause } from "../slowness/stall.ts";
import { requestsInWords, slownessInWords, tellingLine } from "../slowness/stall.ts";
import type { Account, Occurrence } from "../when-logged.ts";
import { whenLogged } from "../when-logged.ts";

/** A person mistypes a password, and a client logs in again when its token expires. Neither does so this often. */
const MIN_FAILURES = 10;
const MIN_LOGINS = 5;

function wrongPassword({ member, signal, count, lengthMs }: Occurrence): Account | null {
  if (count < MIN_FAILURES / 2) return null;
  return {
    subject: subjectOf(member),
    reason: "wrong-password",
    severity: count >= MIN_FAILURES ? "warning" : "info",
    summary: `${plural(count, "login")}${signal.subject ? ` as ${signal.subject}` : ""} failed on ${member.label} in ${formatSpan(lengthMs)}: the user or the password is wrong.`,
    remedy: { for: "wrong-password" },
  };
}

function rejectedToken({ member, signal, count, lengthMs, fillsLog }: Occurrence): Account | null {
  if (count < (fillsLog ? MIN_FAILURES / 2 : MIN_FAILURES)) return null;
  // The older line has the token itself after its colon.
  const what = signal.detail.replace(/(?<=token): .*/, "");
  return {
    subject: subjectOf(member),
    reason: "token-rejected",
    summary: `${member.label} refused ${plural(count, "token")} in ${formatSpan(lengthMs)}: ${what}.`,
    remedy: { for: "token-rejected" },
  };
}

/** Checking a password takes tens of milliseconds of CPU by design. */
const explainsStall: StallCause = (stall) => {
  const { worst, counts } = stall.whole;
  const logins = worst.filter(({ operation }) => operation === "authenticate");
  const [first] = stall.members;
  if (!first || counts.requests < MIN_LOGINS || logins.length < worst.length) return null;
  const users = uniq(
    logins.flatMap(
      (login) => /authenticate: ?[<{]name: ?\\*"?([^"\\ ]{1,100})/.exec(tellingLine(login).text)?.[1] ?? [],
    ),
  );
  return {
    confidence: "likely",
    reason: "login-storm",
    subject: subjectOf(first.member),
    summary: `${first.member.label} ${slownessInWords(stall)} under logins${users.length > 0 ? ` by ${listInWords(users)}` : ""} (${requestsInWords(stall.whole)}): checking passwords uses up its CPU.`,
    evidence: logins.slice(0, 3).map(tellingLine),
    remedy: { for: "login-storm" },
  };
};

export const auth = defineCause({
  id: "auth",
  title: "auth",
  explainsStall,
  detect: (cluster) => [
    ...whenLogged("wrong-password", {
      severity: "warning",
      overAfterMs: MINUTE_MS,
      isPerMember: true,
      explain: wrongPassword,
    })(cluster),
    ...whenLogged("token-rejected", {
      severity: "warning",
      overAfterMs: MINUTE_MS,
      isPerMember: true,
      explain: rejectedToken,
    })(cluster),
  ],
});
