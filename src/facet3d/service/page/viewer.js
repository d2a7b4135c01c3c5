// Faces on canvases, which turn together by dragging or with the arrow keys.

import { draw, meshOf } from "./drawing.js";

const START = { yaw: -0.2, pitch: 0.05 };
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const RADIANS_PER_KEY = 0.15;
const RADIANS_PER_PIXEL = 0.01;
const WIDEST = 640;

const within = (limit, value) => Math.min(Math.max(value, -limit), limit);

export class Viewer {
  #meshes = new Map();
  #pose = START;
  #frame;

  constructor(...canvases) {
    const resizing = new ResizeObserver(() => this.#redraw());
    for (const canvas of canvases) {
      Object.assign(canvas, { tabIndex: 0, role: "img", ariaLabel: "A face in 3D. The arrow keys turn it." });
      canvas.onpointerdown = (event) => this.#drag(canvas, event);
      canvas.onkeydown = (event) => this.#press(event);
      canvas.ondblclick = () => this.#turnTo(START);
      resizing.observe(canvas);
    }
  }

  /** Without a surface, the canvas is cleared. */
  show(canvas, surface) {
    this.#meshes.set(canvas, surface && meshOf(surface));
    this.#redraw();
  }

  #drag(canvas, start) {
    const { yaw, pitch } = this.#pose;
    canvas.setPointerCapture(start.pointerId);
    canvas.onlostpointercapture = () => (canvas.onpointermove = null);
    canvas.onpointermove = ({ clientX, clientY }) =>
      this.#turnTo({
        yaw: yaw + (clientX - start.clientX) * RADIANS_PER_PIXEL,
        pitch: pitch + (clientY - start.clientY) * RADIANS_PER_PIXEL,
      });
  }

  #press(event) {
    if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [right, down] = STEPS[event.key];
    this.#turnTo({ yaw: this.#pose.yaw + right * RADIANS_PER_KEY, pitch: this.#pose.pitch + down * RADIANS_PER_KEY });
  }

  #turnTo({ yaw, pitch }) {
    this.#pose = { yaw: within(Math.PI / 2, yaw), pitch: within(1, pitch) };
    this.#redraw();
  }

  #redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => {
      for (const [canvas, mesh] of this.#meshes) {
        // Twice the size shown, which smooths the edges. Setting it also clears the canvas.
        canvas.width = Math.min(2 * canvas.clientWidth, WIDEST) || 4;
        canvas.height = (canvas.width * 5) / 4;
        if (mesh) canvas.getContext("2d").putImageData(draw(mesh, this.#pose, canvas.width, canvas.height), 0, 0);
      }
    });
  }
}
