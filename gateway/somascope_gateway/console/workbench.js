// An operation's form beside its progress and then its result.

import { outcome, post, samples, submit } from "./api.js";
import { bench, button, card, empty, fill, h, hint, notice, stack } from "./dom.js";
import { form, route, setFields } from "./forms.js";
import { viewOf } from "./views/index.js";

/** Show a job in `place` until it ends: its progress, then its result or why it failed. */
export async function follow(place, starting, { view = viewOf } = {}) {
  const [bar, words] = [h("progress", { "aria-label": "Progress" }), hint("Sending…")];
  let id;
  const cancel = button("Cancel", () => id && post(`/v1/jobs/${id}/cancel`));
  const busy = h("div", { role: "status" }, card(["Working", cancel], bar, words));
  fill(place, busy).scrollIntoView({ block: "nearest" });
  try {
    const job = await outcome(await starting, (open) => {
      id = open.id;
      if (open.progress) bar.value = open.progress;
      fill(words, open.status === "queued" ? "Waiting for a worker…" : "Measuring…");
    });
    const again = (next) => follow(place, next, { view });
    const result = await view(job, again);
    if (busy.isConnected) fill(place, result); // unless a newer job has taken the place
    return job;
  } catch (error) {
    if (busy.isConnected) fill(place, h("div", { role: "alert" }, notice(error)));
    return null;
  }
}

/**
 * `ids` fill the route's path. `sample` turns the service's samples into the form's values.
 * `done` is called with a job that succeeded.
 */
export function workbench(id, { action, waiting, sample, upfront, ids = {}, done }) {
  const { path, summary, schema } = route(id);
  const target = path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(ids[name]));
  const place = stack(empty(waiting));

  async function trySample() {
    fill(place, card("Working", h("progress", { "aria-label": "Progress" }), hint("Simulating a sample…")));
    const made = await samples(id.split(".")[0]).finally(() => fill(place, empty(waiting)));
    setFields(element, sample(made));
    element.requestSubmit();
  }

  const element = form(schema, {
    action,
    upfront,
    extras: sample && button("Try a sample", trySample),
    async send(data) {
      const job = await follow(place, submit(target, data));
      if (job) await done?.(job);
    },
  });
  return bench(card(summary, element), place);
}
