// The list of jobs, from which two can be compared.

import * as api from "./api.js";
import { badge, fill, guarded, h, jobLink, panel, select, table } from "./dom.js";
import * as format from "./format.js";

const STATES = ["queued", "building", "running", "succeeded", "failed", "canceled"];

export const JOB_COLUMNS = [
  ["Job", (job) => jobLink(job.id)],
  ["State", (job) => [badge(job.state), " ", job.error?.kind]],
  ["Owner", (job) => job.owner],
  ["Target", (job) => job.target],
  ["Labels", (job) => job.labels.join(", ")],
  ["Submitted", (job) => format.moment(job.created_at)],
];

export async function showJobs(root) {
  const list = panel();
  const chosen = new Set();
  const compare = h("button", { disabled: true }, "Compare two");
  const older = h("button", null, "Older jobs");
  const state = select([["", "any state"], ...STATES.map((name) => [name])], { ariaLabel: "State" });
  const label = h("input", { placeholder: "label", ariaLabel: "Label" });
  let jobs = [], next = null;

  const tick = (job) => h("input", {
    type: "checkbox", checked: chosen.has(job.id), ariaLabel: "Choose for comparison",
    onchange() {
      if (!chosen.delete(job.id)) chosen.add(job.id);
      compare.disabled = chosen.size !== 2;
    },
  });

  async function load(cursor) {
    const filters = Object.entries({ state: state.value, label: label.value, cursor }).filter(([, value]) => value);
    const page = await api.json(`/v1/jobs?${new URLSearchParams(filters)}`);
    jobs = cursor ? [...jobs, ...page.jobs] : page.jobs;
    next = page.next;
    older.hidden = !next;
    fill(list, table([
      ["", tick], ...JOB_COLUMNS,
      ["#Time", (job) => format.seconds(job.run?.seconds)],
      ["#Speed-up", (job) => format.times(job.speedup)],
    ], jobs, "No jobs."));
  }

  state.onchange = label.onchange = guarded(() => load());
  older.onclick = guarded(() => load(next));
  compare.onclick = () => (location.hash = `#/compare/${[...chosen].sort().join("/")}`);
  await load();
  fill(root, h("div.row", null, h("h1.grow", null, "Jobs"), state, label, compare), list, h("div", null, older));
}
