// A job's slices of time, read from its artifacts into typed arrays. Times are in cycles.

import * as api from "./api.js";

export const KINDS = ["running", "DMA wait", "sync wait", "get", "put"];
export const GET = KINDS.indexOf("get");

const RECORD_BYTES = 48;
const MOST_BYTES = 4_000_000 * RECORD_BYTES;

const slices = (length) => ({
  length, start: new Float64Array(length), end: new Float64Array(length), core: new Uint16Array(length),
  kind: new Uint8Array(length), site: new Uint32Array(length), bytes: new Uint32Array(length),
});

export async function loadTransfers(job) {
  const trace = api.artifact(job, "dma.trace");
  if (!trace?.bytes) return slices(0);
  const response = await api.call(trace.url, { headers: { Range: `bytes=0-${MOST_BYTES - 1}` } });
  const records = new DataView(await response.arrayBuffer());
  const wide = (at) => records.getUint32(at, true) + records.getUint32(at + 4, true) * 2 ** 32;
  const found = slices(Math.floor(records.byteLength / RECORD_BYTES));
  for (let i = 0, at = 0; i < found.length; i++, at += RECORD_BYTES) {
    found.start[i] = wide(at + 16);
    found.end[i] = wide(at + 24);
    found.bytes[i] = records.getUint32(at + 32, true);
    found.site[i] = records.getUint32(at + 36, true);
    found.core[i] = records.getUint16(at + 40, true);
    found.kind[i] = GET + (records.getUint8(at + 43) & 1);
  }
  return found;
}

// From the Perfetto trace, in which core n is thread 2n + 1 and times are microseconds.
export async function loadActivity(job) {
  const trace = api.artifact(job, "timeline.json");
  if (!trace) return slices(0);
  const { traceEvents, otherData } = await api.json(trace.url);
  const events = traceEvents.filter((event) => event.ph === "X" && event.tid % 2 === 1 && KINDS.includes(event.name));
  const found = { ...slices(events.length), cutShort: otherData?.slices_left_out > 0 };
  events.forEach((event, i) => {
    found.start[i] = event.ts * job.profile.clock_mhz;
    found.end[i] = (event.ts + event.dur) * job.profile.clock_mhz;
    found.core[i] = (event.tid - 1) / 2;
    found.kind[i] = KINDS.indexOf(event.name);
  });
  return found;
}
