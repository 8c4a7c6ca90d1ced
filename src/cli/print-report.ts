import type { Diagnosis } from "../diagnose/diagnose.ts";
import { reportJson } from "../report/model.ts";
import type { State } from "../store/state.ts";
import { printableJson, toAscii } from "../text/safe.ts";
import { leaseDeadlineOf, type Options } from "./options.ts";
import { appearanceOf, print, textWidth } from "./output.ts";

/** The text renderer measures characters, which takes a while to load, so each form is loaded only when asked for. */
export async function printReport(state: State, diagnosis: Diagnosis, options: Options): Promise<void> {
  const deadline = leaseDeadlineOf(options);
  if (options.json) {
    print(`${printableJson(reportJson(state, diagnosis, deadline), 2)}\n`);
    return;
  }
  const blocks = (await import("../report/note.ts")).incidentNote(state, diagnosis, deadline);
  if (options.markdown) {
    print((await import("../report/markdown.ts")).renderMarkdown(blocks));
    return;
  }
  const { color, ascii } = appearanceOf(options);
  const text = (await import("../report/text.ts")).renderText(blocks, { width: textWidth(), color });
  print(ascii ? toAscii(text) : text);
}
