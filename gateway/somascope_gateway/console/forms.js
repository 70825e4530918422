// Forms, derived from the OpenAPI document, so that a new option needs no change here.

import { session } from "./api.js";
import { fill, h, hint, label, notice, row } from "./dom.js";

/** The route with this operation id: its path, summary and the schema of its body. */
export function route(id) {
  for (const [path, methods] of Object.entries(session.openapi.paths)) {
    const found = Object.values(methods).find((each) => each.operationId === id);
    if (found) {
      const [body] = Object.values(found.requestBody?.content ?? {});
      return { path, summary: found.summary.replace(/\.$/, ""), schema: body && resolved(body.schema) };
    }
  }
  throw new Error(`The server has no route called ${id}. Reload the page.`);
}

function resolved(node) {
  const first = node.anyOf?.[0] ?? node;
  const target = first.$ref ? session.openapi.components.schemas[first.$ref.split("/").pop()] : first;
  return { ...target, ...node };
}

const isFile = (node) => (node.items ?? node).format === "binary";

/**
 * A form for a schema. Required fields and those in `upfront` show at once, the others on request.
 * `send` gets the FormData, and whatever it throws is shown under the button.
 */
export function form(schema, { action, send, upfront = [], extras = [] }) {
  const required = schema.required ?? [];
  const nodes = Object.entries(schema.properties).map(([name, node]) => [name, resolved(node)]);
  nodes.sort(([m, a], [n, b]) => isFile(b) - isFile(a) || required.includes(n) - required.includes(m));
  const [shown, folded] = [true, false].map((wanted) =>
    nodes
      .filter(([name]) => [...required, ...upfront].includes(name) === wanted)
      .map(([name, node]) => (isFile(node) ? dropZone : field)(name, node, required.includes(name))),
  );
  const fields = (children) => h("div", { class: "stack fields" }, children);
  const go = h("button", { class: "primary" }, action);
  const alert = h("div", { role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    if (go.disabled) return;
    go.disabled = true;
    fill(alert);
    try {
      await send(new FormData(element));
    } catch (error) {
      fill(alert, notice(error));
    } finally {
      go.disabled = false;
    }
  }

  const more = folded.length > 0 && h("details", {}, h("summary", {}, "More options"), fields(folded));
  const element = h("form", { onsubmit }, fields(shown), more, row(go, extras), alert);
  return element;
}

/** The same, for a route that takes JSON. */
export function jsonForm(id, { send, ...options }) {
  const { schema } = route(id);
  const typed = ([name, text]) => {
    const { type, format } = resolved(schema.properties[name]);
    if (format === "date-time") return [name, new Date(text).toISOString()];
    return [name, type === "boolean" ? text === "true" : type === "string" ? text : Number(text)];
  };
  const values = (data) => Object.fromEntries([...data].filter(([, text]) => text !== "").map(typed));
  return form(schema, { ...options, send: (data) => send(values(data)) });
}

/** Replace a form's contents with these values: text, or Files. */
export function setFields(element, values) {
  element.reset();
  for (const input of element.elements) {
    const value = values[input.name];
    if (input.type === "file") {
      const chosen = new DataTransfer();
      for (const file of [value ?? []].flat()) chosen.items.add(file);
      input.files = chosen.files;
      input.dispatchEvent(new Event("change"));
    } else if (value != null) input.value = value;
  }
}

function field(name, node, required) {
  const choices = node.type === "boolean" ? [true, false] : node.enum;
  const preset = node.default ?? "";
  let input;
  if (choices) {
    const word = (choice) => ({ true: "yes", false: "no" })[choice] ?? `${choice}`.replaceAll("_", " ");
    const option = (choice) => h("option", { value: `${choice}`, selected: choice === preset }, word(choice));
    input = h("select", { name, required }, preset === "" && option(""), choices.map(option));
  } else {
    const numeric = node.type === "number" || node.type === "integer";
    const type = numeric ? "number" : node.format === "date-time" ? "datetime-local" : "text";
    const placeholder = typeof preset === "object" ? null : `${preset}`;
    input = h("input", { name, required, type, placeholder, step: numeric && "any", autocomplete: "off" });
  }
  return h("label", {}, h("span", {}, label(name)), input, description(node));
}

/** The file input covers the whole zone, so the browser's own dropping and keyboard both work. */
function dropZone(name, node, required) {
  const prompt = `Drop ${node.items ? "files" : "a file"} here, or choose.`;
  const status = h("div", { class: "soft" }, prompt);
  const hover = (over) => () => zone.classList.toggle("over", over);
  const input = h("input", {
    name,
    required,
    type: "file",
    multiple: Boolean(node.items),
    "aria-label": label(name),
    ondragenter: hover(true),
    ondragleave: hover(false),
    ondrop: hover(false),
    onchange() {
      const { length, 0: first } = input.files;
      fill(status, length > 1 ? `${length} files` : (first?.name ?? prompt));
      zone.classList.toggle("filled", length > 0);
    },
  });
  const zone = h("div", { class: "drop" }, input, status);
  return h("label", {}, h("span", {}, label(name)), zone, description(node));
}

function description(node) {
  return node.description && hint(node.description.split("\n\n")[0].replaceAll("`", ""));
}
