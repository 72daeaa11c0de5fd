"""How the published whole jobs are read, and kept out of the constants that predict them."""

import json

from conftest import ROOT
from validation.held_out import data_with_folds
from validation.job_setups import job_rates, whole_jobs

JOB = {
    **{"id": "a", "source": "s", "hours": "2", "match": "close", "stack_kind": "tuned"},
    **{"compile": "yes", "advisor_args": "--model resnet50", "phases_scored": "training"},
}
RATE = {
    **{"source": "s", "model": "resnet50", "input_size": "224", "precision": "amp", "gpus": "1"},
    **{"gpu_id": "t4", "batch_per_gpu": "8", "samples_per_s": "9", "notes": "", "compile": "yes"},
}


def test_a_compiled_job_is_predicted_as_compiled():
    jobs = whole_jobs([JOB, {**JOB, "compile": "no"}, {**JOB, "advisor_args": ""}])
    assert [job["flags"] for job in jobs] == ["--model resnet50 --compile", "--model resnet50"]


def test_a_rate_that_another_table_has_counts_once():
    rates = job_rates([RATE, {**RATE, "source": "torchtune"}, {**RATE, "gpu_id": ""}])
    assert [(rate["source"], rate["compile"]) for rate in rates] == [("s", True)]


def test_a_source_is_held_out_of_every_file_at_once(tmp_path):
    def calibration(root, name):
        return json.loads((root / f"profiles/calibration/{name}.json").read_text())

    data_with_folds(dict.fromkeys(("gpu", "sync"), "code nvidia-dle"), tmp_path)
    for name in ("gpu", "sync"):
        assert calibration(tmp_path, name)["constants"] != calibration(ROOT, name)["constants"]
    # Only Lambda's runs of NVIDIA's code were made on it.
    assert "b200-sxm-180gb" in calibration(ROOT, "gpu")["measured_in_mixed"]
    assert "b200-sxm-180gb" not in calibration(tmp_path, "gpu")["measured_in_mixed"]
