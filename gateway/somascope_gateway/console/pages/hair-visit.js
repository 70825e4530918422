// One visit of a study beside the visit before it, where a click corrects a hair.

import { get, run } from "../api.js";
import { badge, button, card, columns, fill, h, hint, label, link, stack, stats } from "../dom.js";
import { picture } from "../views/common.js";
import { CENSUS, CHANGE, drawHairs, legend, openPair } from "../views/hair.js";
import { dot, openViewer } from "../views/viewer.js";
import { eraseButton } from "./shared.js";

const REACH_PX = 18; // on the screen

export async function visit(studyId, visitId) {
  const study = `/v1/hair/studies/${encodeURIComponent(studyId)}`;
  const path = `${study}/visits/${encodeURIComponent(visitId)}`;
  const current = await get(path);
  const viewers = await openViewers(study, path, current);
  const erase = eraseButton("Erase subject", `all visits of ${current.subject}`, `${study}/subjects/${current.subject_id}`, ["hair", "studies", studyId]);
  const uncorrectable = async () => [
    await picture(await run(`${path}/overlay`), "overlay.png"),
    hint("Browsers cannot show this photograph's format, so its hairs can be corrected only through the API."),
  ];
  return [
    link("← The whole study", "hair", "studies", studyId),
    card(
      [`${current.subject}, ${current.site}, ${current.time.slice(0, 10)} ${label(current.phase).toLowerCase()}`, badge(current.status), erase],
      current.refusal && h("p", { class: "notice" }, current.refusal.detail),
      viewers ? editor(path, current, viewers) : await uncorrectable(),
    ),
  ];
}

async function openViewers(study, path, { previous_id, hairs }) {
  if (previous_id) return openPair(`${study}/visits/${previous_id}/photograph`, `${path}/photograph`, hairs);
  const after = await openViewer(`${path}/photograph`, "This visit");
  return after && { after };
}

function editor(path, current, viewers) {
  const [figures, keys, tools] = [stack(), stack(), h("div", { class: "row", role: "toolbar" })];
  let [chosen, drawn] = [{}, null]; // `drawn` holds the points of a hair that is being added

  async function correct(fields) {
    current = (await run(`${path}/corrections`, fields)).result;
    [chosen, drawn] = [{}, null];
    show();
  }

  function actions() {
    const { before, after } = chosen;
    const act = (text, fields) => button(text, () => correct(fields));
    const start = (points) => () => ((drawn = points), (chosen = {}), show());
    if (drawn) {
      const next = ["Click the hair's root in this visit's photograph.", "Now click its tip."][drawn.length];
      return [next ? hint(next) : act("Save the new hair", { action: "add", root: drawn[0], tip: drawn[1] }), button("Cancel", start(null))];
    }
    return [
      before && after && before !== after && act("These are one hair", { action: "relink", hair: after.id, earlier_hair: before.id }),
      after && act("Not a hair", { action: "remove", hair: after.id }),
      after && viewers.before && after.fate !== "new" && act("It is new", { action: "relink", hair: after.id }),
      before && before.fate !== "removed" && act("It was removed", { action: "relink", earlier_hair: before.id }),
      button("Add a hair", start([])),
      !before && !after && hint("Click a hair to correct it. Every correction is recorded."),
    ];
  }

  /** The same choice as a click makes, for the keyboard. */
  function picker(side) {
    const hairs = current.hairs.filter((hair) => hair[side]);
    const option = (hair) => h("option", { selected: hair === chosen[side] }, `${hair.id} ${hair.fate ?? ""}`);
    const onchange = (event) => choose(side, hairs[event.target.selectedIndex - 1], true);
    return h("select", { onchange, "aria-label": `Chosen hair, ${side}` }, h("option", {}, "No hair chosen"), hairs.map(option));
  }

  const pickers = Object.fromEntries(Object.keys(viewers).map((side) => [side, stack()]));

  function choose(side, hair, fromPicker) {
    chosen[side] = hair;
    if (hair && fromPicker) viewers[side].look(hair[side].root, viewers[side].zoom);
    show(fromPicker && side);
  }

  function show(keepPicker) {
    fill(figures, current.change ? stats(current.change, CHANGE) : current.census && stats(current.census, CENSUS));
    fill(keys, legend(current.hairs));
    fill(tools, actions());
    for (const [side, viewer] of Object.entries(viewers)) {
      drawHairs(viewer, current.hairs, side, chosen[side] ?? chosen.before ?? chosen.after);
      if (side !== keepPicker) fill(pickers[side], picker(side));
    }
    viewers.after.marks.append(...(drawn ?? []).map((point) => dot(point, 10, "#fff")));
  }

  for (const [side, viewer] of Object.entries(viewers)) {
    viewer.onclick = (point) => {
      if (!drawn) return choose(side, nearest(viewer, current.hairs, side, point));
      if (side === "after") drawn = [...drawn.slice(0, 1), point];
      show();
    };
  }
  show();
  const panes = Object.entries(viewers).map(([side, viewer]) => stack(viewer.element, pickers[side]));
  return [figures, tools, columns(panes), keys];
}

function nearest(viewer, hairs, side, [x, y]) {
  const distance = (hair) => Math.min(...[hair[side].root, ...hair[side].path].map(([u, v]) => Math.hypot(u - x, v - y)));
  const [closest] = hairs.filter((hair) => hair[side]).sort((a, b) => distance(a) - distance(b));
  return closest && distance(closest) * viewer.canvas.getScreenCTM().a <= REACH_PX ? closest : undefined;
}
