// Draws a registered face into pixels, with a depth buffer. It needs no graphics card.

const SEEN = [238, 226, 210];
const FILLED = [150, 176, 206];
const LIGHT = [-0.3, 0.36, 0.88]; // From beside the viewer, however the face is turned.
const HEIGHT_IN_VIEW = 196; // mm
const PIVOT_DEPTH = -42; // mm from the nose tip, about the middle of the face
const OUTLINE = 0.7;

/** Each node of the service's grid, with its position, normal, colour and nearness to the outline. */
export function meshOf({ left, top, pitch, depth, observed, crop }) {
  const [rows, columns] = [depth.length, depth[0].length];
  const middle = top - ((rows - 1) * pitch) / 2;
  const nodes = depth.flatMap((line, row) =>
    line.map((z, column) => {
      const at = (down, right) => depth[row + down]?.[column + right] ?? z;
      const normal = [at(0, -1) - at(0, 1), at(1, 0) - at(-1, 0), 2 * pitch];
      return {
        point: [left + column * pitch, top - row * pitch - middle, z - PIVOT_DEPTH],
        normal: normal.map((part) => part / Math.hypot(...normal)),
        colour: observed[row][column] || !crop[row][column] ? SEEN : FILLED,
        inside: blurred(crop, row, column),
      };
    }),
  );
  return { nodes, rows, columns };
}

/** Blurring the crop rounds off the steps of its outline. */
function blurred(crop, row, column) {
  const weights = [1, 4, 6, 4, 1];
  let sum = 0;
  weights.forEach((vertical, down) =>
    weights.forEach((horizontal, right) => (sum += vertical * horizontal * (crop[row + down - 2]?.[column + right - 2] ?? 0))),
  );
  return sum / 256;
}

export function draw({ nodes, rows, columns }, pose, width, height) {
  const image = new ImageData(width, height);
  const nearest = new Float32Array(width * height).fill(-Infinity);
  const turn = rotation(pose);
  const scale = height / HEIGHT_IN_VIEW;
  const corners = nodes.map(({ point, normal, colour, inside }) => {
    const [x, y, z] = turn(point);
    const facing = turn(normal);
    const light = 0.3 + 0.7 * Math.abs(facing[0] * LIGHT[0] + facing[1] * LIGHT[1] + facing[2] * LIGHT[2]);
    const [red, green, blue] = [colour[0] * light, colour[1] * light, colour[2] * light];
    return { x: width / 2 + x * scale, y: height / 2 - y * scale, z, red, green, blue, inside };
  });
  for (let row = 0; row < rows - 1; row++) {
    for (let node = row * columns; node < (row + 1) * columns - 1; node++) {
      fill(image, nearest, corners[node], corners[node + 1], corners[node + columns]);
      fill(image, nearest, corners[node + 1], corners[node + columns + 1], corners[node + columns]);
    }
  }
  return image;
}

function rotation({ yaw, pitch }) {
  const [cosYaw, sinYaw, cosPitch, sinPitch] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  return ([x, y, z]) => {
    const forward = z * cosYaw - x * sinYaw;
    return [x * cosYaw + z * sinYaw, y * cosPitch - forward * sinPitch, y * sinPitch + forward * cosPitch];
  };
}

/** One triangle, with everything interpolated between its corners. */
function fill({ data, width, height }, nearest, a, b, c) {
  const area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
  if (!area) return;
  const [lastX, lastY] = [Math.min(Math.max(a.x, b.x, c.x), width - 1), Math.min(Math.max(a.y, b.y, c.y), height - 1)];
  for (let y = Math.ceil(Math.max(Math.min(a.y, b.y, c.y), 0)); y <= lastY; y++) {
    for (let x = Math.ceil(Math.max(Math.min(a.x, b.x, c.x), 0)); x <= lastX; x++) {
      const ofB = ((x - a.x) * (c.y - a.y) - (c.x - a.x) * (y - a.y)) / area;
      const ofC = ((b.x - a.x) * (y - a.y) - (x - a.x) * (b.y - a.y)) / area;
      const ofA = 1 - ofB - ofC;
      if (Math.min(ofA, ofB, ofC) < -1e-6) continue;
      const inside = ofA * a.inside + ofB * b.inside + ofC * c.inside;
      const z = ofA * a.z + ofB * b.z + ofC * c.z;
      const pixel = y * width + x;
      if (inside < OUTLINE || z < nearest[pixel]) continue;
      nearest[pixel] = z;
      data[4 * pixel] = ofA * a.red + ofB * b.red + ofC * c.red;
      data[4 * pixel + 1] = ofA * a.green + ofB * b.green + ofC * c.green;
      data[4 * pixel + 2] = ofA * a.blue + ofB * b.blue + ofC * c.blue;
      data[4 * pixel + 3] = 255;
    }
  }
}
