import { all, get, pause, post, run, samples } from "../api.js";
import { badge, button, card, fill, go, hint, label, link, stack, table, when } from "../dom.js";
import { workbench } from "../workbench.js";
import { visit } from "./hair-visit.js";
import { collection, eraseButton, switcher } from "./shared.js";

const track = () =>
  workbench("hair.track", {
    action: "Track",
    upfront: ["intervention"],
    waiting: "Choose two photographs of one skin site. Each hair's fate appears here.",
    sample: ([pair]) => pair.fields,
  });

const detect = () =>
  workbench("hair.detect", {
    action: "Detect",
    waiting: "Choose a photograph of skin. Its hairs and their measures appear here.",
    sample: ([pair]) => ({ ...pair.fields, image: pair.fields.before }),
  });

function studies(studyId, visitId) {
  if (visitId) return visit(studyId, visitId);
  if (studyId) return study(studyId);
  return collection("hair.create_study", {
    title: "Studies",
    action: "New study",
    upfront: ["um_per_px", "intervention"],
    extras: button("Try a sample", sampleStudy),
    ifEmpty: "No studies yet. A study follows each hair through all of a site's visits.",
    cells: {
      Name: (s) => link(s.name, "hair", "studies", s.id),
      Subjects: (s) => s.subjects, Visits: (s) => s.visits, Made: (s) => when(s.created_at),
    },
    created: (made) => go("hair", "studies", made.id),
  });
}

async function sampleStudy() {
  const [{ fields }] = await samples("hair");
  const { id } = await post("/v1/hair/studies", { name: "Simulated shave", um_per_px: Number(fields.um_per_px) });
  const site = { subject: "simulated-1", site: "left cheek", product: "razor A", time: new Date().toISOString().slice(0, 10) };
  for (const phase of ["before", "after"]) {
    await run(`/v1/hair/studies/${id}/visits`, { ...site, phase, photograph: fields[phase] });
  }
  go("hair", "studies", id);
}

async function study(id) {
  const [path, ids, visits] = [`/v1/hair/studies/${encodeURIComponent(id)}`, { study_id: id }, stack()];
  const { name } = await get(path);
  const cells = {
    Subject: (v) => v.subject, Site: (v) => v.site, Product: (v) => v.product,
    Visit: (v) => link(`${v.time.slice(0, 10)} ${label(v.phase).toLowerCase()}`, "hair", "studies", id, v.id),
    Status: (v) => [badge(v.status), v.refusal && hint(` ${v.refusal.detail}`)],
    Hairs: (v) => v.census?.count, "Cut (%)": (v) => v.change?.cut_efficiency_pct,
  };
  const order = (v) => [v.subject, v.site, v.time.slice(0, 10), v.phase !== "before", v.time].join(" ");

  async function list() {
    const items = (await all(`${path}/visits`)).sort((a, b) => order(a).localeCompare(order(b)));
    if (items.some((each) => each.status === "pending")) pause(2000).then(list);
    return fill(visits, table(items, cells, "No visits yet. Import a study, or add a visit below."));
  }

  const panel = (operation, action, waiting) => () => workbench(operation, { action, waiting, ids, done: list });
  return [
    card([name, eraseButton("Delete study", `${name} and all its photographs`, path, ["hair", "studies"])], await list()),
    switcher({
      "Curves and effects": panel("hair.report", "Make the report", "The report compares the products over time."),
      "Add a visit": panel("hair.add_visit", "Add", "A visit is one photograph of one site."),
      "Import visits": panel("hair.import_visits", "Import", "Send a zip of photographs and its manifest."),
    }),
  ];
}

export default {
  title: "Hair",
  lead: "What happened to each hair between photographs of one skin site.",
  tabs: { track: ["Before and after", track], detect: ["One photograph", detect], studies: ["Studies", studies] },
};
