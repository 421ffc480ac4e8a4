// Pages are built from elements and text nodes only, so users' text can never become markup.

// Properties starting with "--" are CSS variables. Children may be nested arrays, null or false.
export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.startsWith("--")) element.style.setProperty(key, value);
    else element[key] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const panel = (title, ...children) => h("section.panel", null, title && h("h2", null, title), children);
export const note = (...text) => h("p.faint", null, text);
export const problem = (text) => h("div.problem", { role: "alert" }, text);
export const badge = (state) => h("span", { className: `badge ${state}` }, state.replaceAll("_", " "));
export const field = (name, control) => h("label", null, name, control);
export const jobLink = (id) => h("a", { href: `#/jobs/${encodeURIComponent(id)}` }, h("code", null, id));

// options are [value, text] pairs.
export function select(options, properties) {
  return h("select", properties, options.map(([value, text]) => h("option", { value }, text ?? value)));
}

// entries are [name, value] pairs; one without a value is left out.
export function figures(entries) {
  return h("div.figures", null,
    entries.map(([name, value]) => value && h("div", null, h("span.faint", null, name), h("b", null, value))));
}

// A column is [heading, row => content]. A heading that starts with # is a column of numbers.
export function table(columns, rows, whenEmpty = "None.") {
  if (rows.length === 0) return note(whenEmpty);
  const cell = (tag, heading, content) => h(heading.startsWith("#") ? `${tag}.number` : tag, null, content);
  return h("table", null,
    h("thead", null, h("tr", null, columns.map(([heading]) => cell("th", heading, heading.replace(/^#/, ""))))),
    h("tbody", null, rows.map((row) => h("tr", null, columns.map(([heading, of]) => cell("td", heading, of(row)))))));
}

// Wraps a handler so that its failure shows at the top of the page.
export function guarded(handler) {
  return async (...parameters) => {
    document.querySelector("main > .problem")?.remove();
    try {
      await handler(...parameters);
    } catch (error) {
      if (error.name !== "AbortError") document.querySelector("main").prepend(problem(error.message));
    }
  };
}
