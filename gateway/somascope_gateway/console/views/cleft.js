import { blob, submit } from "../api.js";
import { button, card, columns, hint, label, row, stack, stats, svg, table } from "../dom.js";
import { COLOURS, picture, unfold } from "./common.js";
import { ARROWS, dot, openViewer } from "./viewer.js";

const SCORE = ["anomaly", "percentile", "side", "rating"];
const SCALE = "A higher anomaly is further from typical. The percentile is among typical faces, and the side is the patient's.";

async function score(job, again) {
  const shown = { "heatmap.png": "The heat on the original", "aligned.png": "Aligned", "reconstruction.png": "Reconstruction" };
  const { symmetry } = job.result;
  return [
    card(
      "Score",
      stats(job.result, SCORE),
      hint(SCALE),
      await picture(job, "summary.png"),
      unfold("The whole face", columns(await Promise.all(Object.entries(shown).map((entry) => picture(job, ...entry))))),
      unfold("How the reconstruction was adapted", await picture(job, "filmstrip.png")),
    ),
    card("Symmetry", columns(await landmarkEditor(job, again), stats(symmetry, Object.keys(symmetry)))),
  ];
}

async function landmarkEditor(job, again) {
  const source = `/v1/jobs/${job.id}/inputs/photo`;
  const viewer = await openViewer(source, "Landmarks");
  if (!viewer) return picture(job, "landmarks.png");
  const points = Object.values(job.result.landmarks);
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [low, high] = [Math.min, Math.max].map((end) => [end(...xs), end(...ys)]);
  const zoom = Math.min(...viewer.size.map((side, axis) => side / (high[axis] - low[axis]) / 1.4));
  viewer.look(low.map((at, axis) => (at + high[axis]) / 2), zoom);

  const corrected = { ...job.provenance.options.landmarks };
  const rescore = button("Score with these points", async () => {
    const photo = new File([await blob(source)], job.provenance.inputs.photo[0].name);
    await again(submit("/v1/cleft/score", { ...job.provenance.options, photo, landmarks: corrected }));
  });
  rescore.disabled = true;
  const moved = (name) => (point) => ([corrected[name], rescore.disabled] = [point, false]);
  viewer.draw(Object.entries(job.result.landmarks).map(([name, point]) => handle(viewer, name, point, moved(name))));
  return stack(viewer.element, row(rescore, hint("Drag a point, or focus it and use the arrow keys.")));
}

function handle(viewer, name, start, onmoved) {
  let point = start;
  function move(event, to) {
    event.preventDefault();
    event.stopPropagation();
    point = to.map((at) => Math.round(at * 10) / 10);
    element.setAttribute("transform", `translate(${point})`);
    onmoved(point);
  }
  const element = svg(
    "g",
    {
      class: "pick",
      tabindex: 0,
      role: "button",
      "aria-label": label(name),
      transform: `translate(${start})`,
      onpointerdown(event) {
        event.stopPropagation();
        element.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => element.hasPointerCapture(event.pointerId) && move(event, viewer.pointOf(event)),
      onkeydown: (event) => ARROWS[event.key] && move(event, point.map((at, i) => at + ARROWS[event.key][i])),
    },
    svg("title", {}, label(name)),
    svg("circle", { r: viewer.size[0] / viewer.zoom / 60, fill: "transparent" }),
    dot([0, 0], 15, "#000", { class: "mark halo", "stroke-opacity": 0.35 }),
    dot([0, 0], 9, COLOURS.sky),
  );
  return element;
}

async function compare(job) {
  const { before, after, verdict } = job.result;
  const lines = [...SCORE.map((name) => [name, before[name], after[name]])];
  lines.push(...Object.keys(before.symmetry).map((name) => [name, before.symmetry[name], after.symmetry[name]]));
  const cells = { Measure: ([name]) => label(name), Before: ([, value]) => value, After: ([, , value]) => value };
  return card(
    verdict ? label(verdict) : "Before and after",
    stats(job.result, ["change", "noise_band"]),
    await picture(job, "comparison.png"),
    table(lines.filter(([, first, second]) => first != null || second != null), cells),
    hint(SCALE),
  );
}

export default { "cleft.score": score, "cleft.compare": compare };
