import { hasNoProcess } from "../../../cluster/condition.ts";
import { spanAt, spansIn } from "../../../cluster/spans.ts";
import type { Cluster } from "../../cluster.ts";
import { explainsWaiting } from "../../time-margins.ts";
import type { Draft } from "../../types.ts";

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
    effects: ["Another member was away too. The log does not list the voters: if there are three, that is no quorum."],
    explains: explainsWaiting(draft, () => true),
  };
}
