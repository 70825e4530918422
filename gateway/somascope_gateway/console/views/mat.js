// A mat seen from above: its pressure, each foot, and the centre of pressure.

import { fill, h, row, show } from "../dom.js";
import { COLOURS } from "./common.js";

const WIDTH = 720;
const SIDES = { left: COLOURS.blue, right: COLOURS.vermilion, unknown: COLOURS.grey };
const TRAIL = 90; // frames of the centre of pressure's path

/** `draw` takes a frame's result with its `cells`. */
export function matView(pitch_mm, deadLines = {}) {
  const canvas = h("canvas", { width: WIDTH, height: WIDTH, role: "img", "aria-label": "The mat, from above" });
  const [pen, words] = [canvas.getContext("2d"), row()];
  let [trail, lastTime, peak] = [[], -Infinity, 1];

  function drawCells(cells) {
    peak = Math.max(peak * 0.99, ...cells.map((line) => Math.max(...line)), 1);
    cells.forEach((line, y) =>
      line.forEach((value, x) => {
        pen.fillStyle = `rgb(27 37 48 / ${(0.85 * value) / peak})`;
        if (value) pen.fillRect(x * pitch_mm, y * pitch_mm, pitch_mm, pitch_mm);
      }),
    );
    pen.fillStyle = "rgb(230 159 0 / 0.2)";
    for (const y of deadLines.dead_rows ?? []) pen.fillRect(0, y * pitch_mm, 1e5, pitch_mm);
    for (const x of deadLines.dead_columns ?? []) pen.fillRect(x * pitch_mm, 0, pitch_mm, 1e5);
  }

  function drawFoot({ side, center_mm, heading_deg, length_mm }) {
    pen.save();
    pen.translate(...center_mm);
    pen.rotate((heading_deg * Math.PI) / 180);
    pen.strokeStyle = pen.fillStyle = SIDES[side];
    pen.beginPath();
    pen.ellipse(0, 0, length_mm * 0.25, length_mm * 0.56, 0, 0, 2 * Math.PI);
    pen.stroke();
    pen.translate(0, -length_mm * 0.56 - 30); // the letter stands ahead of the toes
    pen.rotate((-heading_deg * Math.PI) / 180);
    pen.fillText({ left: "L", right: "R" }[side] ?? "?", 0, 0);
    pen.restore();
  }

  function drawCentreOfPressure({ feet, t }) {
    const load = feet.reduce((sum, foot) => sum + foot.load, 0);
    if (!load || t < lastTime || t > lastTime + 1) trail = [];
    lastTime = t;
    if (!load) return;
    const centre = [0, 1].map((i) => feet.reduce((sum, foot) => sum + foot.cop_mm[i] * foot.load, 0) / load);
    trail = [...trail.slice(-TRAIL), centre];
    pen.strokeStyle = pen.fillStyle = COLOURS.green;
    pen.beginPath();
    for (const point of trail) pen.lineTo(...point);
    pen.stroke();
    pen.beginPath();
    pen.arc(...centre, 12, 0, 2 * Math.PI);
    pen.fill();
  }

  function draw(frame) {
    const [rows, across] = [frame.cells.length, frame.cells[0].length];
    canvas.height = (WIDTH * rows) / across; // which also clears it
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#b9c4cf", lineWidth: 3 });
    pen.fillRect(0, 0, WIDTH, canvas.height);
    pen.strokeRect(0, 0, WIDTH, canvas.height);
    pen.scale(WIDTH / across / pitch_mm, WIDTH / across / pitch_mm);
    Object.assign(pen, { lineWidth: 5, lineJoin: "round", font: "bold 44px sans-serif", textAlign: "center", textBaseline: "middle" });
    drawCells(frame.cells);
    frame.feet.forEach(drawFoot);
    drawCentreOfPressure(frame);
    const share = (foot) => `${foot.side} foot ${show(Math.round(100 * foot.load_share))} %`;
    const feet = frame.feet.toSorted((a, b) => a.side.localeCompare(b.side));
    fill(words, feet.length ? `${feet.map(share).join(" · ")} · green is the centre of pressure` : "No feet on the mat.");
  }

  fill(words, "Waiting for frames…");
  return { draw, element: h("figure", {}, canvas, h("figcaption", {}, words)) };
}
