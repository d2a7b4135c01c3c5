// From files to scans: telling cameras from scans by the service's own table, pairing them, and sending them.

import { call, refusal, setup } from "../api.js";
import { rememberCamera, rememberedCamera, unit } from "./scanner.js";

const LARGEST_CAMERA_TABLE = 65_536;
const HIDDEN = /(^|\/)(\.|__MACOSX\/)/;
const natural = new Intl.Collator(undefined, { numeric: true }).compare;
export const CAMERA_FAULTS = ["camera", "no_camera"];
let lastId = 0;

export const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);
const ending = ({ path }, endings) => endings.find((one) => path.toLowerCase().replace(/\.gz$/, "").endsWith(one));
export const stemOf = (path) => path.replace(/\.[^./]*(\.gz)?$/i, "");

const isDepth = (scan) => Boolean(ending(scan, setup.depth));
const cameraOf = (scan) => scan.camera ?? rememberedCamera();
export const lacksCamera = (scan) => isDepth(scan) && !cameraOf(scan);

/**
 * Sorts files into `scans`, `cameras`, `companions` (such as a glTF's .bin), `faults` (camera files that cannot be
 * read) and `others`, which lie in a folder and are none of these. If there is one camera file, it is remembered.
 */
export async function sortOut(files) {
  const sorted = { scans: [], cameras: [], companions: [], faults: [], others: [] };
  for (const given of files.filter(({ path }) => !HIDDEN.test(path)).sort((a, b) => natural(a.path, b.path))) {
    const [isScan, isLoose] = [ending(given, setup.scans), !given.path.includes("/")];
    const mayBeCamera =
      ending(given, setup.cameras) && given.file?.size <= (isScan ? LARGEST_CAMERA_TABLE : setup.max_camera);
    const fault = mayBeCamera && (await cameraFault(given));
    if (mayBeCamera && !fault) sorted.cameras.push(given);
    else if (fault && isLoose && !isScan) sorted.faults.push(fault);
    else if (given.file && ending(given, Object.values(setup.companions))) sorted.companions.push(given);
    else if (isScan || isLoose || !given.file) sorted.scans.push({ ...given, id: ++lastId });
    else sorted.others.push(given);
  }
  if (sorted.cameras.length === 1) await rememberCamera(sorted.cameras[0].file);
  return sorted;
}

/** Only the service can tell whether a text file holds a camera or points. */
async function cameraFault({ file, path }) {
  const form = new FormData();
  form.append("camera", file);
  try {
    await call("POST", "camera", { form });
  } catch (error) {
    if (error.code !== "camera") throw error;
    return Object.assign(error, { code: "not_camera", path });
  }
}

/** Gives each scan the files that it needs, unless it has them already. One that was refused for them tries again. */
export function joined(scans, { cameras, companions }) {
  const cameraFor = cameraFinder(scans, cameras);
  const beside = Map.groupBy(companions, ({ path }) => folderOf(path));
  return scans.map((scan) => {
    const buffers = ending(scan, Object.keys(setup.companions)) && beside.get(folderOf(scan.path));
    if (buffers && (!scan.buffers || scan.refusal)) return { ...scan, buffers, refusal: null };
    if (cameras.length && CAMERA_FAULTS.includes(scan.refusal?.code))
      return { ...scan, camera: cameraFor(scan), refusal: null };
    return { ...scan, camera: scan.camera ?? cameraFor(scan) };
  });
}

/** A scan's camera is the one that is named after it, or else the only other one in the nearest folder. */
function cameraFinder(scans, cameras) {
  const own = new Map(cameras.map((camera) => [camera.path.slice(0, -ending(camera, setup.cameras).length), camera]));
  const stems = new Set(scans.map(({ path }) => stemOf(path)));
  const shared = Map.groupBy(
    [...own].filter(([stem]) => !stems.has(stem)),
    ([stem]) => folderOf(stem),
  );
  const nearest = (folder) =>
    shared.get(folder)?.length === 1 ? shared.get(folder)[0][1] : folder && nearest(folderOf(folder.slice(0, -1)));
  return ({ path }) => (own.get(stemOf(path)) ?? nearest(folderOf(path))).file;
}

/** Two files may have one name. Each then gets a number, before the ending that tells its format. */
export function labelled(scans) {
  const seen = new Map();
  return scans.map((scan) => {
    const name = nameOf(scan.path);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const stem = stemOf(name);
    return { ...scan, label: seen.get(name) > 1 ? `${stem} (${seen.get(name)})${name.slice(stem.length)}` : name };
  });
}

/** Sends scans, with these fields and the scanner's settings. */
export async function upload(path, scans, fields, signal) {
  await checkSendable(scans);
  const send = (cameras) => call("POST", path, { form: formOf(scans, cameras, fields), signal });
  // An array or a table may hold points, depths, or depths with their own camera. It gets ours only if it asks.
  let cameras = scans.map((scan) => isDepth(scan) && cameraOf(scan));
  try {
    return await send(cameras).catch((error) => {
      if (error.code !== "camera" || cameras.some(Boolean) || !scans.some(cameraOf)) throw error;
      return send((cameras = scans.map(cameraOf)));
    });
  } catch (error) {
    if (error.code === "camera" && !cameras.some(Boolean)) error.code = "no_camera";
    if (error.code === "unreadable" && scans.some((scan) => lacksCompanion(scan, error))) error.code = "no_companion";
    if (error.code === "too_large" && scans.length === 1) error.path ??= nameOf(scans[0].path);
    throw error;
  }
}

function lacksCompanion(scan, { message }) {
  const companion = setup.companions[ending(scan, Object.keys(setup.companions))];
  return companion && !scan.buffers && message.includes(`${companion}'`);
}

function formOf(scans, cameras, fields) {
  const form = new FormData();
  for (const { file, label, buffers = [] } of scans) {
    form.append("scan", file, label ?? file.name);
    for (const buffer of buffers) form.append("buffer", buffer.file, buffer.file.name);
  }
  const hasDepth = cameras.some(Boolean);
  if (hasDepth) for (const camera of cameras) form.append("camera", camera || new File([], "none"));
  if (unit()) form.append(...(hasDepth ? ["depth_scale", unit() / 1000] : ["scale", unit()])); // Metres per count.
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return form;
}

/** Either fault would break off the upload, and look like a failure of the network. */
async function checkSendable(scans) {
  for (const { file, path } of scans) {
    if (
      !(await file
        ?.slice(0, 1)
        .arrayBuffer()
        .catch(() => null))
    )
      throw refusal("gone", nameOf(path));
  }
  if (scans.length > setup.max_scans) throw refusal("too_many");
  const size = scans.flatMap((scan) => [scan, ...(scan.buffers ?? [])]).reduce((sum, { file }) => sum + file.size, 0);
  if (size > setup.max_upload) throw refusal("too_large", scans.length === 1 ? nameOf(scans[0].path) : undefined);
}
