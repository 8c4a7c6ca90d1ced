import { hasNoProcess } from "../../../cluster/condition.ts";
import { spanAt, spansIn } from "../../../cluster/spans.ts";
import type { Cluster } from "../../cluster.ts";
import { explainsWaiting } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";

function awayInWords(away: number, logs: number): string {
  const others = away === 2 ? "Another member was" : `${away - 1} other members were`;
  const own = logs === 1 ? " A member that loses all its peers at once may be the one that is cut off." : "";
  return `${others} away too. The log does not list the voters: if there are ${away === 2 ? "three" : `${2 * away} or fewer`}, that is no quorum.${own}`;
}

/**
 * Two peers that are away at once do not prove a lost quorum, because five voters can lose two. Where no log lists the
 * voters, the finding says what it would mean, and takes the requests that waited meanwhile.
 */
export function withQuorumInDoubt({ history }: Cluster, draft: Draft): Draft {
  const { voters, state } = spanAt(history.quorum, draft.startMs);
  if (voters !== null || state !== "held") return draft;
  const during = { startMs: draft.startMs, endMs: draft.ongoing ? history.nowMs : draft.endMs };
  const away = history.members.filter(({ spans }) =>
    spansIn(spans, during).some(
      (span) => (hasNoProcess(span) && span.condition !== "removed") || span.condition === "unreachable",
    ),
  );
  if (away.length < 2) return draft;
  return {
    ...draft,
    effects: [awayInWords(away.length, history.members.filter(({ member }) => member).length)],
    explains: explainsWaiting(draft, () => true),
  };
}
