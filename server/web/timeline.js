// Cores and their DMA transfers against time. d3 gives the scale, axis and zoom. The slices are
// summed into pixels before they are drawn, so a million cost little more than a thousand.

/* global d3 */
import { fill, h, note, panel, table } from "./dom.js";
import * as format from "./format.js";
import { largest, SITE_COLUMNS } from "./profile.js";
import { GET, KINDS, loadActivity, loadTransfers } from "./trace.js";

const LABEL_WIDTH = 110, RIGHT_MARGIN = 30, AXIS_HEIGHT = 26;
const colourVariable = (kind) => `--${kind.toLowerCase().replace(" ", "-")}`;

// A lane for each core, and one below it if the core has made transfers.
function makeLanes(profile, transfers) {
  const movers = new Set(transfers.core);
  return (profile.cores ?? []).flatMap(({ core, kind = "core" }) => [
    { core, name: `${kind} ${core}` },
    ...(movers.has(core) ? [{ core, name: "DMA", isDma: true }] : []),
  ]);
}

// Adds each slice's share of each pixel to its lane, and notes one slice for each pixel.
function accumulate(slices, lanes, [from, to], width, onlySite) {
  const byCore = [], pixelsPerCycle = width / (to - from);
  for (const lane of lanes) {
    byCore[lane.core] = lane;
    lane.cover = new Float32Array(width * KINDS.length);
    lane.slice = new Int32Array(width).fill(-1);
  }
  for (let i = 0; i < slices.length; i++) {
    const lane = byCore[slices.core[i]];
    if (!lane || slices.end[i] < from || slices.start[i] > to || (onlySite >= 0 && slices.site[i] !== onlySite)) continue;
    const left = Math.max(0, (slices.start[i] - from) * pixelsPerCycle);
    const right = Math.min(width, (slices.end[i] - from) * pixelsPerCycle);
    for (let x = Math.floor(left); x < right; x++) {
      lane.cover[x * KINDS.length + slices.kind[i]] += Math.min(right, x + 1) - Math.max(left, x);
      lane.slice[x] = i;
    }
  }
}

// Each pixel is a stacked bar of what its lane did in that time.
function paint(context, lanes, width, laneHeight) {
  const style = getComputedStyle(document.body), barHeight = laneHeight - 3;
  const colours = KINDS.map((kind) => style.getPropertyValue(colourVariable(kind)));
  context.clearRect(0, 0, width, lanes.length * laneHeight);
  lanes.forEach((lane, row) => {
    for (let x = 0; x < width; x++) {
      const cover = lane.cover.subarray(x * KINDS.length, (x + 1) * KINDS.length);
      const total = Math.max(1, cover.reduce((sum, share) => sum + share));
      let bottom = row * laneHeight + barHeight;
      cover.forEach((share, kind) => {
        if (share === 0) return;
        const height = Math.max(kind >= GET ? 2 : 0, barHeight * share / total);
        context.fillStyle = colours[kind];
        context.fillRect(x, (bottom -= height), 1, height);
      });
    }
  });
}

function describe(profile, slices, i) {
  const duration = `${format.count(Math.round(slices.end[i] - slices.start[i]))} cycles from ${format.count(Math.round(slices.start[i]))}`;
  if (slices.kind[i] < GET) return `${KINDS[slices.kind[i]]}: ${duration}`;
  const site = profile.dma.sites[slices.site[i]] ?? {};
  return `${KINDS[slices.kind[i]]} of ${format.count(slices.bytes[i])} bytes, ${site.array} at ${format.place(site)}: ${duration}`;
}

// Returns a function that shows one DMA site's transfers, or all for -1.
function drawPlot(plot, readout, profile, activity, transfers) {
  const lanes = makeLanes(profile, transfers);
  const laneHeight = lanes.length > 32 ? 13 : 24, height = lanes.length * laneHeight;
  const width = Math.max(200, plot.clientWidth - LABEL_WIDTH - RIGHT_MARGIN);
  const canvas = h("canvas", { width, height });
  canvas.style.left = `${LABEL_WIDTH}px`;
  fill(plot, canvas);

  const scale = d3.scale.linear().domain([0, profile.cycles]).range([0, width]);
  const zoom = d3.behavior.zoom().x(scale).scaleExtent([1, Math.max(1, profile.cycles / 200)]);
  const svg = d3.select(plot).append("svg").attr({ width: plot.clientWidth, height: height + AXIS_HEIGHT });
  const area = svg.append("g").attr("transform", `translate(${LABEL_WIDTH},0)`);
  const axis = area.append("g").attr({ class: "axis", transform: `translate(0,${height})` });
  const surface = area.append("rect").attr({ width, height, fill: "transparent" }).call(zoom);
  svg.selectAll(".label").data(lanes).enter().append("text").text((lane) => lane.name)
    .attr({ x: (lane) => (lane.isDma ? 16 : 0), y: (lane, row) => (row + 0.6) * laneHeight });

  let site = -1, frame;
  function draw() {
    accumulate(activity, lanes.filter((lane) => !lane.isDma), scale.domain(), width, -1);
    accumulate(transfers, lanes.filter((lane) => lane.isDma), scale.domain(), width, site);
    paint(canvas.getContext("2d"), lanes, width, laneHeight);
    axis.call(d3.svg.axis().scale(scale).ticks(width / 130).tickFormat(format.count));
  }
  zoom.on("zoom", () => {
    zoom.translate([Math.min(0, Math.max(zoom.translate()[0], width * (1 - zoom.scale()))), 0]);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  });
  surface.on("mousemove.readout", () => {
    const [x, y] = d3.mouse(surface.node());
    const lane = lanes[Math.floor(y / laneHeight)], i = lane?.slice[Math.floor(x)];
    fill(readout, i >= 0 && describe(profile, lane.isDma ? transfers : activity, i));
  });
  draw();
  return (chosen) => {
    site = chosen;
    draw();
  };
}

export async function showTimeline(root, signal, job) {
  fill(root, note("Loading the timeline…"));
  const { profile } = job;
  const [activity, transfers] = await Promise.all([loadActivity(job), loadTransfers(job)]);
  const plot = h("div.plot"), readout = h("p.readout");
  const sites = (profile.dma?.sites ?? []).map((site, index) => ({ ...site, index }));
  const choice = (site) => h("input", {
    type: "checkbox", ariaLabel: "Show only this site",
    onchange({ target }) {
      for (const other of root.querySelectorAll("input")) other.checked &&= other === target;
      showSite(target.checked ? site.index : -1);
    },
  });

  fill(root,
    panel(null,
      h("div.row", null, KINDS.map((kind) => h("span.swatch", { "--colour": `var(${colourVariable(kind)})` }, kind)),
        h("span.grow"), h("span.faint", null, "Simulated cycles. Scroll to zoom, drag to move.")),
      readout, plot,
      transfers.length < profile.dma?.transfers &&
        note(`The first ${format.count(transfers.length)} of ${format.count(profile.dma.transfers)} transfers are drawn.`),
      activity.cutShort && note("The cores' activity was recorded only for the first part of the run.")),
    sites.length > 0 && panel("DMA sites, slowest first", table([["Only", choice], ...SITE_COLUMNS], largest(sites, (site) => site.ns, 100))));
  const showSite = drawPlot(plot, readout, profile, activity, transfers);
}
