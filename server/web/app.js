// Chooses the page from the address. A page is async (root, signal, ...parts of the address).

import * as api from "./api.js";
import { showComparison } from "./compare.js";
import { field, fill, guarded, h, note, problem } from "./dom.js";
import { showFarm } from "./farm.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { showSubmit } from "./submit.js";

const PAGES = [
  [/^#\/jobs\/(\w+)(?:\/(\w+))?$/, showJob],
  [/^#\/jobs$/, showJobs],
  [/^#\/compare\/(\w+)\/(\w+)$/, showComparison],
  [/^#\/farm$/, showFarm],
  [/^/, showSubmit],
];
const signOut = document.querySelector("#sign-out");

function showSignIn(root, refusal) {
  const token = h("input", { type: "password", name: "token", required: true, pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    api.setToken(token.value.trim());
    route();
  };
  fill(root, h("form.panel.narrow.stack", { onsubmit },
    h("h1", null, "Sign in"),
    refusal && problem(refusal),
    field("Token", token),
    note("An administrator gives out tokens. The first is admin.token in the daemon's state folder."),
    h("button.primary", null, "Sign in")));
  token.focus();
}

const route = guarded(async () => {
  const signal = api.beginVisit();
  const root = h("div.stack");
  fill(document.querySelector("main"), root);
  signOut.hidden = !api.hasToken();
  if (!api.hasToken()) return showSignIn(root);

  const [pattern, show] = PAGES.find(([candidate]) => candidate.test(location.hash));
  try {
    await show(root, signal, ...location.hash.match(pattern).slice(1));
  } catch (error) {
    if (error.status !== 401) throw error;
    api.forgetToken();
    signOut.hidden = true;
    showSignIn(root, error.message);
  }
});

signOut.onclick = () => {
  api.forgetToken();
  route();
};
addEventListener("hashchange", () => route());
route();
