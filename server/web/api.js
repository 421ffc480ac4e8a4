// Calls to the daemon. Those under way are aborted when the user leaves the page that made them.

const TOKEN_KEY = "weft-token";
let visit = new AbortController();

export const hasToken = () => localStorage.getItem(TOKEN_KEY) !== null;
export const setToken = (token) => localStorage.setItem(TOKEN_KEY, token);
export const forgetToken = () => localStorage.removeItem(TOKEN_KEY);
export const hasEnded = (job) => job.ended_at !== null;

// Returns the signal that ends with the new visit.
export function beginVisit() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

// The path is taken as relative to the pages' parent, so a proxy may put both under a prefix.
export async function call(path, { headers, ...options } = {}) {
  const authorization = { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(`..${path}`, { signal: visit.signal, headers: { ...authorization, ...headers }, ...options });
  if (response.ok) return response;
  const detail = (await response.json().catch(() => null))?.detail;
  throw Object.assign(new Error(detail ?? `The daemon answered ${response.status}.`), { status: response.status });
}

export const json = async (path, options) => (await call(path, options)).json();
export const text = async (path) => (await call(path)).text();
export const getJob = (id) => json(`/v1/jobs/${encodeURIComponent(id)}`);
export const artifact = (job, name) => job.artifacts.find((found) => found.name === name);

// A plain link could not carry the token.
export async function download(path, name) {
  const content = new Blob([await (await call(path)).blob()], { type: "application/octet-stream" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

// Runs step until it returns true or the visit ends. A daemon that is away is tried again.
export async function repeat(signal, pauseMs, step) {
  while (!signal.aborted) {
    try {
      if (await step()) return;
    } catch (error) {
      if (error.status < 500 && error.status !== 429) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

// Yields {id, event, data}. EventSource cannot send the token.
export async function* events(job, after) {
  const response = await call(`${job.url}/events?after=${after}`);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done;) {
    const blocks = (rest + piece.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const found = block.match(/^id: (.*)\nevent: (.*)\ndata: ([^]*)$/);
      if (found) yield { id: found[1], event: found[2], data: JSON.parse(found[3]) };
    }
  }
}
