const ZAP_OPENING =
  /^\{"level":"\w+","ts":"[^"T]*T([\d:]{8}(?:\.\d{1,3})?)\d*([^"]*)",(?:"logger":"[^"]*",)?"caller":"[^"]*","msg":"((?:[^"\\]|\\.)*)"/;
const ROUTINE_FIELD =
  /,"(?:start|end|start time|step_count|expected-duration|prefix|request count|response count|response type|local-member-id|stream-\w+-type|round-tripper-name|server-name|stacktrace|git-sha|go-\w+)":(?:"(?:[^"\\]|\\.)*"?|-?\d+)/g;

/** A JSON log line cut down to its time and what it says, for where there is room for only a row or two. */
export function digestLine(text: string): string {
  const [opening, clock, zone, message] = ZAP_OPENING.exec(text) ?? [];
  if (!opening) return text;
  const fields = text.slice(opening.length).replace(/\}$/, "").replace(ROUTINE_FIELD, "");
  const plain = fields
    .replace(/,"([\w -]+)":/g, " $1=")
    .replace(/(?<!\\)"|trace\[\d+\] |header:<[^>]*> /g, "")
    .replaceAll('\\"', '"');
  return `${clock}${zone} ${message?.replace(/^trace\[\d+\]/, "trace")} ${plain}`.trimEnd();
}
