// Faces that turn by dragging or with the arrow keys. Their pose is part of the screen's state.

import { button, h } from "../dom.js";
import { draw, meshOf } from "./drawing.js";

const FRONT = { yaw: -0.2, pitch: 0.05 };
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const RADIANS_PER_KEY = 0.15;
const RADIANS_PER_PIXEL = 0.01;
const WIDEST = 640;

const within = (limit, value) => Math.min(Math.max(value, -limit), limit);

/** Without a surface it is blank, and without `turn(pose)` it stands still. A null pose is the front. */
export function face(surface, pose, turn) {
  const shown = { surface, pose: pose ?? FRONT };
  if (!turn) return h("face-view", { shown });
  const turnBy = (right, down) =>
    turn({ yaw: within(Math.PI / 2, shown.pose.yaw + right), pitch: within(1, shown.pose.pitch + down) });
  // These two stay as they are for one drag, so they measure from where it began.
  const onpointerdown = ({ currentTarget: view, pointerId, clientX, clientY }) => {
    view.setPointerCapture(pointerId);
    view.onpointermove = (to) =>
      turnBy((to.clientX - clientX) * RADIANS_PER_PIXEL, (to.clientY - clientY) * RADIANS_PER_PIXEL);
    view.onlostpointercapture = () => (view.onpointermove = null);
  };
  const onkeydown = (event) => {
    if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    turnBy(...STEPS[event.key].map((step) => step * RADIANS_PER_KEY));
  };
  const described = { tabindex: 0, role: "img", "aria-label": "A face in 3D. The arrow keys turn it." };
  return h("face-view", { shown, onpointerdown, onkeydown, ...described });
}

export function turningAdvice(pose, turn) {
  const advice = h("small", {}, "Drag a face to turn it. Pale blue patches on it were filled in, not measured.");
  return h(
    "div",
    { class: "spread" },
    advice,
    button("Reset view", () => turn(null), { idle: !pose }),
  );
}

class FaceView extends HTMLElement {
  #canvas = document.createElement("canvas");
  #resizing = new ResizeObserver(() => this.#redraw());
  #shown = {};
  #mesh;
  #frame;

  connectedCallback() {
    this.append(this.#canvas);
    this.#resizing.observe(this);
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
  }

  set shown({ surface, pose }) {
    if (surface === this.#shown.surface && pose === this.#shown.pose) return;
    if (surface !== this.#shown.surface) this.#mesh = surface && meshOf(surface);
    this.#shown = { surface, pose };
    this.#redraw();
  }

  #redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      const canvas = this.#canvas;
      // Twice the size shown, which smooths the edges. Setting it also clears the canvas.
      canvas.width = Math.min(2 * this.clientWidth, WIDEST) || 4;
      canvas.height = (canvas.width * 5) / 4;
      if (this.#mesh)
        canvas.getContext("2d").putImageData(draw(this.#mesh, this.#shown.pose, canvas.width, canvas.height), 0, 0);
    });
  }
}

customElements.define("face-view", FaceView);
