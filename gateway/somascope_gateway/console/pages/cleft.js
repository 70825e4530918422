import { h, when } from "../dom.js";
import { workbench } from "../workbench.js";
import { calibrating } from "./shared.js";

// The service's samples are a generated face with a simulated cleft, then the same face without.
const score = () =>
  workbench("cleft.score", {
    action: "Score",
    waiting: "Choose a frontal photograph. Its reconstruction and score appear here.",
    sample: ([cleft]) => cleft.fields,
  });

const compare = () =>
  workbench("cleft.compare", {
    action: "Compare",
    waiting: "Choose two photographs of one patient, such as before and after surgery.",
    sample: ([cleft, typical]) => ({ before: cleft.fields.photo, after: typical.fields.photo }),
  });

const calibrate = () =>
  calibrating(
    "cleft.calibrate",
    { action: "Calibrate", upfront: ["name"], waiting: "Send your team's photographs and ratings to see how well the score follows them." },
    {
      Name: (c) => c.name, Id: (c) => h("code", {}, c.id), Made: (c) => when(c.created_at),
      Photographs: (c) => c.photographs, "Pearson r": (c) => c.accuracy.pearson.value,
    },
  );

export default {
  title: "Cleft",
  lead: "How far a nose and lip are from a typical reconstruction of the same face. A research tool, not a diagnosis.",
  tabs: { score: ["Score", score], compare: ["Before and after", compare], calibrate: ["Calibrate", calibrate] },
};
