// The task graph, in rows: each task lies below all that it waits for.

/* global d3 */
import { fill, h, note, panel } from "./dom.js";
import * as format from "./format.js";

const BOX_WIDTH = 150, BOX_HEIGHT = 40, GAP = 16, ROW_HEIGHT = 76;

// A task's number is higher than those of the tasks that it waits for.
function arrange(nodes, edges) {
  const tasks = new Map(nodes.map((node) => [node.id, { ...node, row: 0 }]));
  const links = edges.map((edge) => ({ source: tasks.get(edge.from), target: tasks.get(edge.to) }))
    .sort((a, b) => a.target.id - b.target.id);
  for (const { source, target } of links) target.row = Math.max(target.row, source.row + 1);

  const rows = [];
  for (const task of tasks.values()) (rows[task.row] ??= []).push(task);
  const width = d3.max(rows, (row) => row.length) * (BOX_WIDTH + GAP);
  for (const row of rows) {
    row.forEach((task, column) => {
      task.x = width / 2 + (column - (row.length - 1) / 2) * (BOX_WIDTH + GAP);
      task.y = (task.row + 0.5) * ROW_HEIGHT;
    });
  }
  return { tasks: [...tasks.values()], links, width, height: rows.length * ROW_HEIGHT };
}

export function showTasks(root, signal, job) {
  const { tasks, links, width, height } = arrange(job.report.tasks.nodes, job.report.tasks.edges);
  const figure = h("div");
  fill(root, panel(null, note("Each task waits for those above it that a line joins it to. Cycles are the planner's estimates."), figure));

  const svg = d3.select(figure).append("svg").attr({ width, height });
  const end = (task, side) => ({ x: task.x, y: task.y + side * BOX_HEIGHT / 2 });
  svg.selectAll(".edge").data(links).enter().append("path").attr("class", "edge")
    .attr("d", d3.svg.diagonal().source((link) => end(link.source, 1)).target((link) => end(link.target, -1)));
  const boxes = svg.selectAll(".task").data(tasks).enter().append("g")
    .attr({ class: "task", transform: (task) => `translate(${task.x},${task.y})` });
  boxes.append("title").text(format.place);
  boxes.append("rect").attr({ x: -BOX_WIDTH / 2, y: -BOX_HEIGHT / 2, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 6 });
  boxes.append("text").attr("y", -3).text((task) => format.place(task).replace(/^.+(.{19})$/, "…$1"));
  boxes.append("text").attr("y", 12).text((task) => `${format.compact(task.estimated_cycles)} cycles`);
}
