import json
import shutil
import subprocess

import pytest

TOOLS = ["openapi-typescript@7", "typescript@5"]
USE = """
import type { paths } from "./api";
type Job = paths["/v1/hair/track"]["post"]["responses"][200]["content"]["application/json"];
export const lengths = (job: Job): (number | undefined)[] | undefined =>
  job.result?.hairs.map((hair) => hair.after?.length_um);
// @ts-expect-error: results are typed, so a misspelt member does not compile
export const wrong = (job: Job) => job.result?.hares;
"""


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_a_generated_client_compiles_with_typed_results(openapi, tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(openapi))
    (tmp_path / "use.ts").write_text(USE)
    for command in (
        ["npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--ignore-scripts", *TOOLS],
        ["node_modules/.bin/openapi-typescript", "openapi.json", "--output", "api.ts"],
        ["node_modules/.bin/tsc", "--strict", "--noEmit", "use.ts"],
    ):
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
