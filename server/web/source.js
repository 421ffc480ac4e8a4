// The source with verdicts and cache misses in its margin, and the generated code beside it.

import * as api from "./api.js";
import { badge, fill, guarded, h, note, panel, problem, select, table } from "./dom.js";
import * as format from "./format.js";

const LINES_SHOWN = 20000;
const PASSAGE_LINES = 200; // the browser lays out only the passages near the view
const LOOPS_LISTED = 30;
const GENERATED = "generated/", UNPACKED = "sources/";

export const sourceNames = (job) => job.spec.source.map((entry) => entry.slice(0, entry.lastIndexOf("=")));
const isCode = (name) => /\.[ch]$/.test(name);
const inFile = (name) => (row) => row.file?.replace(/^(\.\.?\/)+/, "") === name;
const unpackedNames = (job) =>
  job.artifacts.filter((file) => file.name.startsWith(UNPACKED)).map((file) => file.name.slice(UNPACKED.length));
const verdictOf = (loop) => badge(loop.parallel ? "parallel" : "serial");
const explain = (loop) => [loop.transforms?.join(", "), loop.reason, loop.advice, loop.fabric && `fabric: ${loop.fabric}`].filter(Boolean).join(" — ");

// Returns the element of each line. margins(number) goes before a line, and remarks(number) above it.
function fillListing(listing, text, margins = () => null, remarks = () => null) {
  const lines = text.replace(/\n$/, "").split(/\r?\n/);
  const rows = lines.slice(0, LINES_SHOWN).map((line, index) =>
    h("div.line", null, margins(index + 1), h("span.line-number", null, index + 1), h("code", null, line)));
  const passages = [];
  for (let first = 0; first < rows.length; first += PASSAGE_LINES) {
    const part = rows.slice(first, first + PASSAGE_LINES);
    passages.push(h("div.passage", { "--lines": part.length }, part.map((row, i) => [remarks(first + i + 1), row])));
  }
  fill(listing, passages, lines.length > LINES_SHOWN && note(`${lines.length - LINES_SHOWN} more lines are not shown.`));
  return rows;
}

function reveal(listing, row) {
  listing.querySelector(".chosen")?.classList.remove("chosen");
  row?.classList.add("chosen");
  if (!row) return;
  row.parentElement.style.contentVisibility = "visible";
  listing.scrollTop += row.getBoundingClientRect().top - listing.getBoundingClientRect().top - listing.clientHeight / 4;
}

function generatedPane(job) {
  const files = job.artifacts.filter((file) => file.name.startsWith(GENERATED) && /\.[ch]$|Makefile$/.test(file.name));
  if (files.length === 0) return null;
  const listing = h("div.listing"), texts = new Map();
  const choice = select(files.map((file) => [file.url, file.name.slice(GENERATED.length)]), { ariaLabel: "Generated file" });
  const read = (url) => texts.get(url) ?? texts.set(url, api.text(url)).get(url);
  const show = async (url) => fillListing(listing, await read((choice.value = url)));
  choice.onchange = guarded(() => show(choice.value));

  // The file with the most #line marks inside the loop holds its kernel.
  async function find(loop) {
    let best = { marks: [] };
    for (const { url } of files.filter((file) => isCode(file.name))) {
      const marks = (await read(url)).split("\n").flatMap((text, index) => {
        const [, line, file] = text.match(/^#line (\d+)(?: "(.*)")?/) ?? [];
        return line >= loop.line && line <= (loop.end_line ?? loop.line) && (!file || loop.file.endsWith(file)) ? [index] : [];
      });
      if (marks.length > best.marks.length) best = { url, marks };
    }
    reveal(listing, (await show(best.url ?? files[0].url))[best.marks[0]]);
  }
  return { find, element: panel(null, h("div.row", null, h("b.grow", null, "Generated code"), choice), listing) };
}

function sourcePane(job, names, generated) {
  const listing = h("div.listing");
  const choice = select(names.map((name) => [name]), { ariaLabel: "Source file" });
  const profiled = job.profile?.cache?.lines ?? [];
  const totalCycles = profiled.reduce((sum, row) => sum + row.cycles, 0);
  const mostMisses = profiled.reduce((most, row) => Math.max(most, row.l1_misses), 1);

  const verdict = (loop) => h("div.verdict", null, verdictOf(loop), " ", explain(loop), " ",
    generated && loop.transforms?.length > 0 && h("button.link", { onclick: guarded(() => generated.find(loop)) }, "show code"));
  const message = (row) => (row.severity === "error" ? problem : note)(`${row.severity}: ${row.message}`);

  async function show(name) {
    choice.value = name;
    const costs = new Map(profiled.filter(inFile(name)).map((row) => [row.line, row]));
    const remarks = [];
    for (const loop of (job.report?.loops ?? []).filter(inFile(name))) (remarks[loop.line] ??= []).push(verdict(loop));
    for (const row of job.diagnostics.filter(inFile(name))) (remarks[row.line] ??= []).push(message(row));
    const margins = (line) => {
      const cost = costs.get(line), share = cost?.cycles / totalCycles;
      return profiled.length > 0 && [
        h("span.margin", { "--heat": share || 0 }, share >= 0.001 && format.percent(share)),
        h("span.margin", { "--heat": cost?.l1_misses / mostMisses || 0 }, cost?.l1_misses > 0 && format.compact(cost.l1_misses))];
    };
    const text = await api.text(`${job.url}/sources/${encodeURIComponent(name)}`);
    return fillListing(listing, text, margins, (line) => remarks[line]);
  }
  choice.onchange = guarded(() => show(choice.value));

  async function find(row) {
    const name = row && names.find((candidate) => inFile(candidate)(row));
    reveal(listing, (await show(name ?? names[0]))[name ? row.line - 1 : -1]);
  }
  const legend = profiled.length > 0 && "margin: share of cycles, L1 misses (simulated)";
  return { find, element: panel(null, h("div.row", null, h("b", null, "Source"), h("span.faint.grow", null, legend), choice), listing) };
}

export async function showSource(root, signal, job) {
  const names = [...sourceNames(job).filter(isCode), ...unpackedNames(job)], loops = job.report?.loops ?? [];
  const generated = generatedPane(job);
  const source = names.length > 0 ? sourcePane(job, names, generated) : null;
  const find = (row) => Promise.all([source?.find(row), generated?.find(row ?? {})]);
  const link = (loop) => h("a", { href: location.hash, onclick: guarded(() => (scrollTo(0, 0), find(loop))) }, format.place(loop));

  fill(root,
    !source && note("Of an archive, only the files with loops or compiler messages are shown, and this one has none."),
    h("div.pair", null, source?.element, generated?.element),
    loops.length > 0 && panel("The hottest loops", table([
      ["Loop", link], ["Function", (loop) => loop.function], ["#Share", (loop) => format.percent(loop.share)],
      ["Verdict", verdictOf], ["How, or why not", explain],
    ], loops.slice(0, LOOPS_LISTED))));
  await find(job.diagnostics.find((row) => row.severity === "error") ?? loops.find((loop) => loop.parallel) ?? loops[0]);
}
