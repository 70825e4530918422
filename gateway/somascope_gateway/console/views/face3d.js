import { get } from "../api.js";
import { badge, card, columns, h, label, stack, stats, table } from "../dom.js";
import { picture, pictures, unfold } from "./common.js";
import { surfaceView } from "./surface.js";

const VERDICTS = { same: "The same person", different: "Different people", inconclusive: "Inconclusive" };

const surface = async (job) => job.files["surface.json"] && surfaceView(await get(job.files["surface.json"]));
const refusals = ({ refused }) =>
  refused.length > 0 && table(refused, { "Refused scan": (r) => r.name, Reason: (r) => r.detail });

async function verify(job) {
  const { decision, reason, measures } = job.result;
  const scans = ["a", "b", "scan"].filter((name) => job.result[name]).map((name) => ({ name, ...job.result[name] }));
  const regions = Object.entries(measures.residual).map(([name, gap]) => ({ name, ...gap }));
  return card(
    [VERDICTS[decision], badge(decision)],
    h("p", {}, reason),
    columns(
      await surface(job),
      stack(
        stats(job.result, ["distance", "same_below", "different_above", "false_accept_rate"]),
        stats(measures, ["stress_mm", "geodesic_mm"]),
        table(regions, { Region: (r) => label(r.name), "Mean gap (mm)": (r) => r.absolute_mm }),
        table(scans, { Scan: (s) => label(s.name), Quality: (s) => s.grade, "Noise (mm)": (s) => s.noise_mm }),
      ),
    ),
    unfold("Both faces, the residual and the correspondences", await picture(job, "comparison.png")),
  );
}

async function search(job) {
  const { decision, person, reason, candidates } = job.result;
  const cells = { Person: (c) => c.person, Distance: (c) => c.distance, Decision: (c) => badge(c.decision) };
  return card(
    [person ? `Found: ${person}` : "Nobody was identified", badge(decision)],
    h("p", {}, reason),
    columns(await surface(job), table(candidates, cells, "The gallery is empty.")),
  );
}

async function evaluate(job) {
  const { result } = job;
  const shares = ["equal_error_rate", "equal_error_rate_low", "equal_error_rate_high", "rank_1"];
  const percents = Object.fromEntries(shares.map((name) => [`${name}_pct`, result[name] && 100 * result[name]]));
  const figures = stats({ ...result, ...percents }, ["scans", "people", ...Object.keys(percents), "saved_as"]);
  const plots = await pictures(job);
  return card("Evaluation", figures, columns(plots.slice(0, 2)), columns(plots.slice(2)), refusals(result));
}

const matrix = async (job) => card("Distances", await picture(job, "matrix.png"), refusals(job.result));

export default {
  "face3d.verify": verify,
  "face3d.verify_person": verify,
  "face3d.search": search,
  "face3d.matrix": matrix,
  "face3d.evaluate": evaluate,
};
