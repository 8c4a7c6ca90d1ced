import { Readable } from "node:stream";
import { FileParser } from "../../src/parse/file-parser.ts";
import { readCaptures } from "../../src/playback/read-all.ts";
import { readRecording } from "../../src/playback/recording/read.ts";
import { Recorder } from "../../src/playback/recording/recorder.ts";
import { pipeLog } from "../../src/sources/pipe.ts";
import { reduce } from "../../src/store/reducer.ts";
import { newState } from "../../src/store/state.ts";
import { reportOf } from "../diagnose/diagnosing.ts";

/** A recorder that writes to memory. `failsAfter`: its disk is full after so many bytes. */
export function inMemory({ failsAfter = Number.POSITIVE_INFINITY, maxBytes = undefined } = {}) {
  let bytes = Buffer.alloc(0);
  async function writeFile(chunk) {
    const room = failsAfter - bytes.length;
    bytes = Buffer.concat([bytes, chunk.subarray(0, Math.min(room, chunk.length))]);
    if (room < chunk.length) throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
  }
  return { recorder: new Recorder("test.rec.gz", { writeFile, close: async () => {} }, maxBytes), bytes: () => bytes };
}

/** Records one log, given in chunks. Returns the recording, and the report on what the watch saw. */
export async function record(chunks, log = pipeLog("etcd.log")) {
  const { recorder, bytes } = inMemory();
  const state = newState();
  const sink = new FileParser(log, (event) => {
    recorder.parsed(event, log.stream);
    reduce(state, event);
  });
  for (const chunk of chunks) sink.write(Buffer.from(chunk));
  sink.end();
  await recorder.close(0);
  return { bytes: bytes(), live: reportOf(state) };
}

export async function reportOnRecording(bytes) {
  const { logs, events } = await readRecording("test.rec.gz", Readable.from([bytes]));
  const state = newState();
  const emit = (event) => reduce(state, event);
  await readCaptures([...logs, events], emit);
  return reportOf(state);
}

/** A parser whose events go to the recorder. */
export function recordingParser(recorder, log = pipeLog("etcd.log")) {
  return new FileParser(log, (event) => recorder.parsed(event, log.stream));
}
