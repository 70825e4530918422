import { all, get } from "../api.js";
import { card, fill, go, link, stack, table, when } from "../dom.js";
import { workbench } from "../workbench.js";
import { calibrating, collection, eraseButton, switcher } from "./shared.js";

const FORMATS = "Meshes, point clouds and depth images are all read; a depth image needs its camera under More options.";

const verify = () =>
  workbench("face3d.verify", {
    action: "Compare",
    waiting: `Choose two scans. ${FORMATS}`,
    sample: ([same]) => same.fields,
  });

const matrix = () =>
  workbench("face3d.matrix", {
    action: "Measure",
    waiting: `Choose several scans. ${FORMATS}`,
    sample: ([same, other]) => ({ ...same.fields, scans: [same.fields.a, same.fields.b, other.fields.b] }),
  });

const evaluate = () =>
  calibrating(
    "face3d.evaluate",
    {
      action: "Evaluate",
      upfront: ["method", "save_as"],
      waiting: "Send labelled scans to get the error rates and the ROC, DET and CMC curves for your sensor.",
    },
    { Sensor: (c) => c.sensor, Methods: (c) => Object.keys(c.curves).join(", "), Saved: (c) => when(c.saved_at) },
  );

const galleries = (id) =>
  id
    ? gallery(id)
    : collection("face3d.create_gallery", {
        title: "Galleries",
        action: "New gallery",
        ifEmpty: "No galleries yet. Create one, then enrol people in it.",
        cells: {
          Name: (g) => link(g.name, "face3d", "galleries", g.id),
          People: (g) => g.people, Scans: (g) => g.scans, Made: (g) => when(g.created_at),
        },
        created: (made) => go("face3d", "galleries", made.id),
      });

async function gallery(id) {
  const [path, ids, people] = [`/v1/face3d/galleries/${encodeURIComponent(id)}`, { gallery_id: id }, stack()];
  const { name } = await get(path);
  const cells = {
    Person: (p) => p.name, Scans: (p) => p.scans.length, Enrolled: (p) => when(p.created_at),
    "": (p) => eraseButton("Delete", `${p.name} and their scans`, `${path}/people/${p.id}`),
  };
  const list = async () => fill(people, table(await all(`${path}/people`), cells, "Nobody is enrolled yet."));
  const probe = ([same]) => ({ ...same.fields, person: "simulated-1", scan: same.fields.b, scans: same.fields.a });
  const panel = (operation, action, waiting) => () => workbench(operation, { action, waiting, ids, sample: probe, done: list });
  return [
    card([name, eraseButton("Delete gallery", `${name} and all its scans`, path, ["face3d", "galleries"])], await list()),
    switcher({
      "Enrol a person": panel("face3d.enrol", "Enrol", "Give a pseudonym and one or more scans."),
      "Search the gallery": panel("face3d.search", "Search", "Choose a scan to find who it is, if they are enrolled."),
      "Verify a person": panel("face3d.verify_person", "Verify", "Choose a scan and say who it should be."),
    }),
  ];
}

export default {
  title: "3D faces",
  lead: "Whether two scans are of the same person, and where they differ.",
  tabs: {
    verify: ["Compare", verify],
    matrix: ["Matrix", matrix],
    galleries: ["Galleries", galleries],
    evaluate: ["Evaluate", evaluate],
  },
};
