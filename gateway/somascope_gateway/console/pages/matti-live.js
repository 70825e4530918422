// A project's mats, and one mat as it is being stood on.

import { all, call, events, get, pause, post, samples, session, submit } from "../api.js";
import { badge, bench, button, card, fill, go, hint, link, reload, row, stack, table } from "../dom.js";
import { form, route } from "../forms.js";
import { matView } from "../views/mat.js";
import { collection, eraseButton, secret } from "./shared.js";

const SIMULATED = "Simulated mat";
const FRAMES_PER_POST = 3;
const newKeys = new Map(); // shown once, on the page of the mat that was just made

export function mats(id) {
  if (id) return live(`/v1/matti/devices/${encodeURIComponent(id)}`);
  return collection("matti.create_device", {
    title: "Mats",
    action: "New mat",
    upfront: ["mirrored"],
    extras: button("Try a sample", openSimulatedMat),
    ifEmpty: "No mats yet. Register one to get the key that it posts its frames with.",
    cells: {
      Name: (d) => link(d.name, "matti", "mats", d.id),
      Grid: (d) => `${d.rows} × ${d.columns}`,
      Health: (d) => badge(d.health.status),
      Session: (d) => d.session && badge("recording"),
    },
    created(made) {
      newKeys.set(made.id, made.key);
      go("matti", "mats", made.id);
    },
  });
}

async function openSimulatedMat() {
  await samples("matti");
  const existing = (await all("/v1/matti/devices")).find((device) => device.name === SIMULATED);
  const { id } = existing ?? (await post("/v1/matti/devices", { name: SIMULATED, mirrored: false }));
  sessionStorage.simulatedMat = id;
  go("matti", "mats", id);
}

async function live(path) {
  const { signal } = session.page;
  const device = await get(path);
  const [health, keyPlace] = [stack(), stack(newKeys.has(device.id) && secret(newKeys.get(device.id)))];
  newKeys.delete(device.id);
  const mat = matView(device.pitch_mm, device.health);

  async function watchHealth() {
    for (; ; await pause(3000, signal)) {
      const { status, dead_rows, dead_columns } = Object.assign(device.health, (await get(path)).health);
      fill(health, row(badge(status)), hint(`${dead_rows.length} dead rows and ${dead_columns.length} dead columns, shaded on the mat.`));
    }
  }

  async function watchFrames() {
    for await (const frame of events(`${path}/events?cells=true`)) mat.draw(frame);
  }

  const watchers = [watchHealth, watchFrames, ...(sessionStorage.simulatedMat === device.id ? [() => playSample(path, signal)] : [])];
  for (const watch of watchers) keepUp(watch, signal);
  const newKey = button("New key", async () => fill(keyPlace, secret((await post(`${path}/key`)).key)), { ask: "The mat's present key will stop working." });
  const unsure = device.mirrored == null && hint("Left and right show as ? until the mat's profile says whether it is mirrored, or it is calibrated.");
  return [
    keyPlace,
    bench(
      stack(
        sessionCard(device),
        card("Health", health),
        card("This mat", row(newKey, eraseButton("Delete", device.name, path, ["matti", "mats"]))),
      ),
      card(device.name, mat.element, unsure),
    ),
  ];
}

/** Start again whenever the connection breaks, until the page is left. */
async function keepUp(watch, signal) {
  for (; ; await pause(1000, signal)) await watch().catch(() => {});
}

function sessionCard({ id, session: open }) {
  if (open) {
    const stop = () => submit(`/v1/matti/sessions/${open}/stop`).then(() => go("matti", "sessions", open));
    return card(["Session", badge("recording")], row(button("Stop and analyse", stop, { kind: "primary" })));
  }
  const { subject, test } = route("matti.start_session").schema.properties;
  const send = (data) => post("/v1/matti/sessions", { ...Object.fromEntries(data), device: id }).then(reload);
  return card("Session", form({ properties: { subject, test }, required: ["subject", "test"] }, { action: "Start recording", send }));
}

/** Post the sample's frames as a mat would: a float64 time, then the cells. */
async function playSample(path, signal) {
  const { fields } = (await samples("matti")).find((each) => each.operation === "recording");
  const npy = new Uint8Array(await fields.file.arrayBuffer());
  const cells = npy.subarray(10 + new DataView(npy.buffer).getUint16(8, true)); // past its header
  const [size, stepS, beganS] = [56 * 56, 1 / fields.rate_hz, Date.now() / 1000];
  for (let first = 0; (first + FRAMES_PER_POST) * size <= cells.length; first += FRAMES_PER_POST) {
    const numbers = Array.from({ length: FRAMES_PER_POST }, (_, offset) => first + offset);
    const body = new Blob(numbers.flatMap((n) => [Float64Array.of(beganS + n * stepS), cells.subarray(n * size, (n + 1) * size)]));
    await pause(1000 * (beganS + numbers.at(-1) * stepS) - Date.now(), signal);
    await call("POST", `${path}/frames`, { body, headers: { "content-type": "application/octet-stream" } });
  }
}
