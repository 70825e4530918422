// Jobs and batches.

import { download, get, pause, post, session, submit } from "../api.js";
import { badge, bench, button, card, fill, go, h, hint, link, reload, row, stack, stats, table, when } from "../dom.js";
import { form, route } from "../forms.js";
import { follow } from "../workbench.js";
import { eraseButton } from "./shared.js";

const REFRESH_MS = 1500;
const PAGE = 50;

const bar = (share) => h("progress", { value: share, "aria-label": "Progress" });
const jobLink = (text, job) => link(text, "work", "jobs", job.id);
const firstFile = (job) => Object.values(job.provenance.inputs).flat()[0]?.name;

/** A page of a list, with buttons for the next, that keeps itself current while `isBusy`. */
async function liveList(path, cells, ifEmpty, isBusy) {
  const [place, cursors, { signal }] = [stack(), [""], session.page];
  let shown;
  async function refresh() {
    const page = await get(`${path}limit=${PAGE}&cursor=${cursors.at(-1)}`);
    if (JSON.stringify(page) === JSON.stringify(shown)) return; // and keep the keyboard's place
    shown = page;
    const newer = cursors.length > 1 && button("Newer", () => (cursors.pop(), refresh()));
    const older = page.next && button("Older", () => (cursors.push(page.next), refresh()));
    fill(place, table(page.items, cells, ifEmpty), (newer || older) && row(newer, older));
  }
  await refresh();
  (async () => {
    for (;;) {
      await pause(REFRESH_MS, signal);
      if (isBusy(shown.items)) await refresh().catch(() => {});
    }
  })();
  return place;
}

async function jobs(id) {
  if (id) return job(`/v1/jobs/${encodeURIComponent(id)}`);
  const cells = {
    Operation: (j) => jobLink(j.operation, j), File: firstFile, Submitted: (j) => when(j.created_at),
    Status: (j) => badge(j.status), "": (j) => (j.status === "running" ? bar(j.progress) : hint(j.error?.detail ?? "")),
  };
  return card("Jobs", await liveList("/v1/jobs?", cells, "No jobs yet. Each measurement that you run is listed here.", () => true));
}

async function job(path) {
  const [found, place] = [await get(path), stack()];
  follow(place, found);
  const title = [found.operation, firstFile(found), when(found.created_at)].filter(Boolean).join(" · ");
  const batch = found.batch && link(`Row ${found.row} of a batch`, "work", "batches", found.batch);
  return [card([title, batch, eraseButton("Delete", "this job, with its inputs and results", path, ["work", "jobs"])]), place];
}

async function batches(id) {
  if (id) return batch(encodeURIComponent(id));
  const cells = {
    Operation: (b) => link(b.operation, "work", "batches", b.id), Submitted: (b) => when(b.created_at),
    Succeeded: (b) => b.counts.succeeded, Failed: (b) => b.counts.failed,
    Progress: (b) => (b.finished ? badge("finished") : bar(b.progress)),
  };
  const list = await liveList("/v1/batches?", cells, "No batches yet.", (items) => items.some((b) => !b.finished));
  return bench(newBatch(), card("Batches", list));
}

function newBatch() {
  const ids = Object.entries(session.openapi.paths)
    .filter(([path]) => /^[^{]*\/batch$/.test(path) && session.me.services.includes(path.split("/")[2]))
    .map(([, { post }]) => post.operationId);
  const place = stack();
  function choose(id) {
    const { path, schema } = route(id);
    const send = async (data) => go("work", "batches", (await submit(path, data)).id);
    fill(place, form(schema, { action: "Submit", send }));
  }
  if (ids.length) choose(ids[0]);
  const options = ids.map((id) => h("option", { value: id }, id.replace(/\.batch$/, "")));
  const select = h("select", { onchange: () => choose(select.value) }, options);
  return card("New batch", h("label", {}, h("span", {}, "Operation"), select), place);
}

async function batch(id) {
  const [path, summary] = [`/v1/batches/${id}`, stack()];
  const found = await get(path);
  const act = (text, verb) => button(text, () => post(`${path}/${verb}`).then(reload));
  const show = ({ counts, progress, finished }) =>
    fill(summary, stats(counts, Object.keys(counts)), !finished && bar(progress));
  show(found);
  (async () => {
    for (let now = found; !now.finished; show(now)) now = await get(path, { prefer: "wait=1" });
    if (!found.finished) reload();
  })();
  const cells = {
    Row: (j) => jobLink(j.row, j), File: firstFile, Status: (j) => badge(j.status), Reason: (j) => j.error?.detail ?? "",
  };
  const rows = (query, ifEmpty) => liveList(`/v1/jobs?batch=${id}&${query}`, cells, ifEmpty, () => !found.finished);
  return [
    card(
      [
        `${found.operation} · ${when(found.created_at)}`,
        ["results.csv", "results.zip"].map((name) => button(name, () => download(`${path}/${name}`, name))),
        found.finished ? found.counts.failed + found.counts.cancelled > 0 && act("Retry", "retry") : act("Cancel", "cancel"),
        eraseButton("Delete", "this batch, with all its inputs and results", path, ["work", "batches"]),
      ],
      summary,
    ),
    (!found.finished || found.counts.failed > 0) && card("Failures", await rows("status=failed&", "No row has failed.")),
    card("All rows", await rows("")),
  ];
}

export default {
  title: "Jobs",
  lead: "Everything that this project has submitted. It stays until you delete it.",
  tabs: { jobs: ["Jobs", jobs], batches: ["Batches", batches] },
};
