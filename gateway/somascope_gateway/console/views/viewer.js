// A photograph that can be zoomed and moved, with marks drawn over it in its own pixels.

import { pictureUrl } from "../api.js";
import { button, fill, h, svg } from "../dom.js";

const MAX_ZOOM = 24;
const DRAG_PX = 4; // less is a click
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Null for a format that browsers cannot show, such as TIFF or HEIC. */
export async function openViewer(path, caption) {
  const image = Object.assign(new Image(), { src: await pictureUrl(path) });
  return image.decode().then(() => new Viewer(image, caption), () => null);
}

class Viewer {
  onmove = () => {};
  onclick = () => {};
  marks = svg("g");

  constructor({ src, naturalWidth: width, naturalHeight: height }, caption) {
    this.size = [width, height];
    this.canvas = svg(
      "svg",
      { class: "viewer", tabindex: 0, role: "group", "aria-label": `${caption}. Arrow keys move, + and - zoom.` },
      svg("image", { href: src, x: -0.5, y: -0.5, width, height }), // pixel centres lie on whole numbers
      this.marks,
    );
    const zoomButton = (text, name, factor) =>
      Object.assign(button(text, () => this.#zoomBy(factor)), { ariaLabel: `${name}, ${caption}` });
    const controls = [zoomButton("−", "Zoom out", 1 / 1.6), zoomButton("+", "Zoom in", 1.6)];
    this.element = h("figure", {}, h("figcaption", { class: "row" }, h("span", {}, caption), controls), this.canvas);
    this.#listen();
    this.look([0, 0], 1);
  }

  look(centre, zoom) {
    this.zoom = clamp(zoom, 1, MAX_ZOOM);
    const half = this.size.map((side) => side / this.zoom / 2);
    this.centre = centre.map((at, axis) => clamp(at, half[axis], this.size[axis] - half[axis]));
    const corner = this.centre.map((at, axis) => at - half[axis]);
    this.canvas.setAttribute("viewBox", [...corner, 2 * half[0], 2 * half[1]].join(" "));
  }

  draw(marks) {
    fill(this.marks, marks);
  }

  /** Where in the photograph a pointer event happened. */
  pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.canvas.getScreenCTM().inverse());
    return [x, y];
  }

  #move(centre, zoom) {
    this.look(centre, zoom);
    this.onmove();
  }

  #zoomBy(factor, fixed = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    this.#move(fixed.map((at, axis) => at + ((this.centre[axis] - at) * this.zoom) / zoom), zoom);
  }

  #listen() {
    let grip = null;
    const on = (name, listener) => this.canvas.addEventListener(name, listener, { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY / 400), this.pointOf(event));
    });
    on("pointerdown", (event) => (grip = { point: this.pointOf(event), event, moved: false }));
    on("pointermove", (event) => {
      if (!grip || !event.buttons) return;
      grip.moved ||= Math.hypot(event.x - grip.event.x, event.y - grip.event.y) > DRAG_PX;
      const now = this.pointOf(event);
      if (grip.moved) this.#move(this.centre.map((at, axis) => at + grip.point[axis] - now[axis]), this.zoom);
    });
    on("pointerup", (event) => {
      if (grip && !grip.moved) this.onclick(this.pointOf(event));
      grip = null;
    });
    on("keydown", (event) => {
      const [step, factor] = [ARROWS[event.key], { "+": 1.6, "=": 1.6, "-": 1 / 1.6 }[event.key]];
      if (event.ctrlKey || event.metaKey || !(step || factor)) return;
      event.preventDefault();
      if (factor) this.#zoomBy(factor);
      else this.#move(this.centre.map((at, i) => at + (step[i] * this.size[i]) / this.zoom / 8), this.zoom);
    });
  }
}

/** Keep two viewers on the same spot. `pairs` holds points that correspond, as [first, second]. */
export function linkViewers(first, second, pairs) {
  const lead = (from, to, map) => (from.onmove = () => to.look(map(from.centre), from.zoom));
  lead(first, second, similarity(pairs));
  lead(second, first, similarity(pairs.map(([a, b]) => [b, a])));
}

/** The least-squares shift, turn and scale from each pair's first point to its second. */
function similarity(pairs) {
  if (pairs.length < 2) return (point) => point;
  const sum = (term) => pairs.reduce((total, pair) => total + term(pair), 0);
  const [ax, ay, bx, by] = [0, 1, 2, 3].map((i) => sum((pair) => pair.flat()[i]) / pairs.length);
  const spread = sum(([[x, y]]) => (x - ax) ** 2 + (y - ay) ** 2);
  const cos = sum(([[x, y], [u, v]]) => (x - ax) * (u - bx) + (y - ay) * (v - by)) / spread;
  const sin = sum(([[x, y], [u, v]]) => (x - ax) * (v - by) - (y - ay) * (u - bx)) / spread;
  return ([x, y]) => [bx + cos * (x - ax) - sin * (y - ay), by + sin * (x - ax) + cos * (y - ay)];
}

/** A dot that keeps its size on the screen at any zoom. */
export function dot([x, y], size, colour, properties = {}) {
  return svg("path", { class: "mark", d: `M${x} ${y}h0`, stroke: colour, "stroke-width": size, ...properties });
}
