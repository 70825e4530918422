// Building blocks. Every string becomes a text node or an attribute, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** An element. `on...` properties are listeners; null and false children are left out. */
export function h(tag, properties = {}, ...children) {
  return build(document.createElement(tag), properties, children);
}

export function svg(tag, properties = {}, ...children) {
  return build(document.createElementNS(SVG, tag), properties, children);
}

function build(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return element;
}

export const stack = (...children) => h("div", { class: "stack" }, children);
export const row = (...children) => h("div", { class: "row" }, children);
export const columns = (...children) => h("div", { class: "columns" }, children);
export const bench = (...children) => h("div", { class: "bench" }, children);
export const empty = (text) => h("p", { class: "empty" }, text);
export const hint = (text) => h("small", {}, text);
export const link = (text, ...route) => h("a", { href: address(...route) }, text);
export const address = (...route) => `#/${route.map(encodeURIComponent).join("/")}`;
export const go = (...route) => void (location.hash = address(...route));
export const reload = () => void dispatchEvent(new HashChangeEvent("hashchange"));
export const when = (time) =>
  time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }).replaceAll(" ", "\u00a0");

/** A titled card. The title may be an array: its text, then buttons. */
export function card(title, ...children) {
  const [text, ...actions] = [title].flat();
  return h("section", { class: "card" }, text && row(h("h2", {}, text), actions), children);
}

export function notice(error) {
  if (error.name === "AbortError") return null; // the user went to another page
  const faults = error.problem?.errors?.filter((fault) => fault.row) ?? [];
  const text = faults.length ? "Nothing was queued. Correct these rows and try again." : error.message;
  const cells = { Row: (f) => f.row, Column: (f) => f.column, Fault: (f) => f.detail };
  return h("div", { class: "notice stack" }, h("p", {}, text), faults.length > 0 && table(faults, cells));
}

/** A button that is disabled while its action runs, and shows the action's failure in its card. */
export function button(text, action, { kind, ask } = {}) {
  async function onclick() {
    if (ask && !confirm(ask)) return;
    const home = element.closest(".card, main");
    home?.querySelector(":scope > [role=alert]")?.remove();
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      home?.append(h("div", { role: "alert" }, notice(error)));
    } finally {
      element.disabled = false;
      if (document.activeElement === document.body) element.focus({ preventScroll: true });
    }
  }
  const element = h("button", { type: "button", class: kind, onclick }, text);
  return element;
}

const MOODS = {
  good: ["succeeded", "same", "good", "tracked", "active", "finished"],
  warn: ["inconclusive", "worn", "running", "pending", "recording"],
  bad: ["failed", "failing", "refused", "revoked", "expired"],
};

export function badge(word) {
  const mood = Object.keys(MOODS).find((name) => MOODS[name].includes(word)) ?? "";
  return h("span", { class: `badge ${mood}` }, word.replaceAll("_", " "));
}

/** `cells` maps each heading to a function of the item. */
export function table(items, cells, ifEmpty = "Nothing yet.") {
  if (!items.length) return empty(ifEmpty);
  const headings = Object.keys(cells).map((heading) => h("th", { scope: "col" }, heading));
  const line = (item) => Object.values(cells).map((cell) => h("td", {}, show(cell(item))));
  const body = h("tbody", {}, items.map((item) => h("tr", {}, line(item))));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), body));
}

/** The named members of `values` as large figures. Those that are null are left out. */
export function stats(values, names) {
  const figure = (name) => {
    const { text, unit } = wording(name);
    const value = typeof values[name] === "string" ? values[name].replaceAll("_", " ") : values[name];
    return h("div", {}, h("dt", {}, text), h("dd", {}, show(value), unit && hint(unit)));
  };
  return h("dl", { class: "stats" }, names.filter((name) => values[name] != null).map(figure));
}

export function show(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "–";
  const precision = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", precision);
}

const UNITS = {
  um_per_day: "µm/day", per_cm2: "per cm²", per_min: "per min", mm_s: "mm/s", mm2: "mm²", mm3: "mm³",
  um: "µm", mm: "mm", deg: "°", pct: "%", percent: "%", hz: "Hz", s: "s", h: "h",
};
const WORDS = { a: "First scan", b: "Second scan", roi: "Region of interest", rank_1: "Rank 1" };

/** A name from the API in plain words: `stubble_length_um` is "Stubble length" in µm. */
export function wording(name) {
  if (name.endsWith("um_per_px")) return { ...wording(name.replace("um_per_px", "scale")), unit: "µm a pixel" };
  const suffix = Object.keys(UNITS).find((each) => name.endsWith(`_${each}`));
  const words = (suffix ? name.slice(0, -suffix.length - 1) : name).replace(/[_.]/g, " ");
  return { text: WORDS[name] ?? words[0].toUpperCase() + words.slice(1), unit: UNITS[suffix] };
}

export function label(name) {
  const { text, unit } = wording(name);
  return unit ? `${text} (${unit})` : text;
}
