import { card, columns, h, hint, label, row, stats, svg, table } from "../dom.js";
import { COLOURS, picture, pictures, unfold } from "./common.js";
import { dot, linkViewers, openViewer } from "./viewer.js";

const FATES = {
  cut: [COLOURS.green], missed: [COLOURS.orange], unchanged: [COLOURS.orange], grown: [COLOURS.sky],
  removed: [COLOURS.vermilion, "5 5"], new: [COLOURS.blue, "1 5"], uncertain: [COLOURS.yellow, "8 4 1 4"],
  out_of_view: [COLOURS.grey], found: [COLOURS.sky],
};
export const CHANGE = [
  "count_before", "count_after", "cut_efficiency_pct", "stubble_length_um", "count_reduction_pct",
  "growth_rate_um_per_day", "density_after_per_cm2", "redness_change",
];
export const CENSUS = ["count", "density_per_cm2", "terminal_count", "vellus_count", "mean_length_um", "mean_width_um"];

const fateOf = (hair) => (hair.counted ? (hair.fate ?? "found") : "out_of_view");

function stroke(fate, points) {
  const [colour, dashes] = FATES[fate];
  return svg("polyline", { class: "mark", points, stroke: colour, "stroke-width": 2.5, "stroke-dasharray": dashes });
}

/** Draw the hairs as one side (`before` or `after`) shows them, with the `chosen` one lit. */
export function drawHairs(viewer, hairs, side, chosen) {
  const mark = (hair) => {
    const { root, path, length_um } = hair[side];
    const halo = { class: "mark halo", points: [root, ...path].flat(), "stroke-width": 14 };
    return svg(
      "g",
      { class: hair === chosen && "chosen" },
      svg("title", {}, `${label(fateOf(hair))}, ${Math.round(length_um)} µm`),
      svg("polyline", halo),
      stroke(fateOf(hair), path.flat()),
      dot(root, 7, FATES[fateOf(hair)][0]),
    );
  };
  viewer.draw(hairs.filter((hair) => hair[side]).map(mark));
}

export function legend(hairs) {
  const key = (fate) => {
    const count = hairs.filter((hair) => fateOf(hair) === fate).length;
    const swatch = svg("svg", { viewBox: "0 0 24 10", "aria-hidden": "true" }, stroke(fate, "2 5 22 5"));
    const name = fate === "out_of_view" ? "Not counted" : label(fate);
    return count > 0 && h("span", { class: "key" }, swatch, `${name} ${count}`);
  };
  return row(Object.keys(FATES).map(key));
}

/** Both photographs with their hairs, zooming together. Null if a browser cannot show them. */
export async function openPair(beforePath, afterPath, hairs) {
  const [before, after] = await Promise.all([openViewer(beforePath, "Before"), openViewer(afterPath, "After")]);
  if (!before || !after) return null;
  const matched = hairs.filter((hair) => hair.before && hair.after);
  linkViewers(before, after, matched.map((hair) => [hair.before.root, hair.after.root]));
  drawHairs(before, hairs, "before");
  drawHairs(after, hairs, "after");
  return { before, after };
}

async function track(job) {
  const { hairs } = job.result;
  const pair = await openPair(`/v1/jobs/${job.id}/inputs/before`, `/v1/jobs/${job.id}/inputs/after`, hairs);
  return card(
    "What became of each hair",
    stats(job.result, CHANGE),
    pair ? [columns(pair.before.element, pair.after.element), legend(hairs)] : await picture(job, "overlay.png"),
    hint("Scroll to zoom and drag to move. To correct hairs, add the photographs to a study."),
    job.files["skin.png"] && unfold("Change in the skin", await picture(job, "skin.png")),
  );
}

async function detect(job) {
  const viewer = await openViewer(`/v1/jobs/${job.id}/inputs/image`, "Photograph");
  const hairs = job.result.hairs.map((hair) => ({ after: hair, counted: hair.counted }));
  if (viewer) drawHairs(viewer, hairs, "after");
  const shown = viewer ? [viewer.element, legend(hairs)] : await picture(job, "overlay.png");
  return card("The hairs", stats(job.result, CENSUS), shown);
}

async function report(job) {
  const { pairs, effects } = job.result;
  const effectCells = {
    Measure: (e) => label(e.measure), Time: (e) => e.timepoint, Phase: (e) => e.phase, Product: (e) => e.product,
    Against: (e) => e.against, Subjects: (e) => e.subjects, Effect: (e) => e.mean, Low: (e) => e.low, High: (e) => e.high,
  };
  return card(
    "Products over time",
    stats(job.result, ["subjects", "corrections"]),
    await pictures(job),
    table(pairs, { Product: (p) => p.product, Pairs: (p) => p.pairs, Refused: (p) => p.refused }),
    effects.length > 0 && unfold("Effects between products", table(effects, effectCells)),
  );
}

const visitAdded = ({ result }) =>
  card("Visit added", stats(result, ["subject", "site", "status"]), result.refusal && hint(result.refusal.detail));

export default { "hair.track": track, "hair.detect": detect, "hair.report": report, "hair.add_visit": visitAdded };
