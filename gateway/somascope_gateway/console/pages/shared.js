// Pieces that several pages have in common.

import { all, post, remove } from "../api.js";
import { bench, button, card, fill, go, h, reload, row, stack, table } from "../dom.js";
import { jsonForm, route } from "../forms.js";
import { workbench } from "../workbench.js";

/** A list of a project's objects beside the form that makes a new one. */
export async function collection(createId, { title, action, cells, ifEmpty, created, ...options }) {
  const { path } = route(createId);
  const send = async (values) => created(await post(path, values));
  const list = card(title, table(await all(path), cells, ifEmpty));
  return bench(card(action, jsonForm(createId, { action: "Create", send, ...options })), list);
}

/** The workbench of an operation that can save a calibration, over the list of those saved. */
export async function calibrating(id, options, cells) {
  const [path, saved] = [`/v1/${id.split(".")[0]}/calibrations`, stack()];
  const erase = (each) => eraseButton("Delete", "this calibration", `${path}/${each.id}`);
  const list = async () => fill(saved, table(await all(path), { ...cells, "": erase }, "No calibrations yet."));
  return [workbench(id, { ...options, done: list }), card("Saved calibrations", await list())];
}

/** A button that deletes something for good, once confirmed, and then goes to `then` if given. */
export function eraseButton(text, what, path, then) {
  const erase = () => remove(path).then(() => (then ? go(...then) : reload()));
  return button(text, erase, { kind: "danger", ask: `${text}: ${what}? This cannot be undone.` });
}

/** A row of buttons, each of which shows its own panel below. */
export function switcher(panels) {
  const place = stack();
  const buttons = Object.entries(panels).map(([text, make]) => {
    const choose = () => {
      for (const each of buttons) each.ariaPressed = `${each === element}`;
      fill(place, make());
    };
    const element = h("button", { type: "button", onclick: choose }, text);
    return element;
  });
  buttons[0].click();
  return [row(buttons), place];
}

export const secret = (key) =>
  h("p", { class: "notice calm", role: "status" }, "Copy this key now. It is not shown again: ", h("code", {}, key));
