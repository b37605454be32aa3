"""mstx through its Python bindings, which no exported symbol leads to."""

import pytest

from harness import pythons
from harness.pythons import Python
from harness.steps import allocated_by_step, ranges_of

STEP = "step start"

# The form that the workload takes, and the message that it gives.
MSTX_FORMS = {
    "positional": STEP,
    "absent": None,
    "keyword": STEP,
    "only-stream": None,
    "second-keyword": STEP,
    "longer": "step started",
    "computed": STEP,
    "non-ascii": "前向 é",
}
TORCH_NPU_FORMS = {
    "on-host": STEP,
    "dataloader": "dataloader",
    "on-stream": STEP,
    "pushed-on-host": STEP,
    "pushed": STEP,
}


@pytest.fixture(scope="module", params=pythons.EACH)
def python(shared_lab, request):
    return Python(shared_lab, request.param)


def check_forms(tracer, job, binding, forms, marks):
    sizes = {form: 1024 * n for n, form in enumerate(forms, 1)}
    job.do(*(f"{binding} {form} {size}" for form, size in sizes.items()), "mark")
    job.exit()
    results = tracer.finish()

    steps = [sizes[form] for form, message in forms.items() if message == STEP]
    assert ranges_of(results) == list(forms.values())
    assert [row["Name"] for row in results.events("MSTX", "Mark")] == marks
    assert results.summary["steps"] == {"source": "mstx", "count": len(steps)}
    assert allocated_by_step(results.summary) == dict(enumerate(steps, 1))
    assert results.summary["unreadable_messages"] == 0


def test_the_mstx_module_is_probed_before_it_is_imported(python):
    tracer, job = python.record("marks.py", "launched")
    check_forms(tracer, job, "mstx", MSTX_FORMS, [STEP, "by keyword"])


@pytest.mark.host_only
def test_the_mstx_module_is_found_in_a_running_job(python):
    job = python.job("marks.py")
    job.do("mstx positional 64")
    check_forms(python.attach(job), job, "mstx", MSTX_FORMS, [STEP, "by keyword"])


def test_torch_npus_table_is_found_in_a_running_job(python):
    job = python.job("marks.py")
    job.do("torch_npu on-host 64")
    check_forms(python.attach(job), job, "torch_npu", TORCH_NPU_FORMS, [STEP, "on a stream"])


@pytest.mark.host_only
def test_torch_npus_table_is_found_when_it_is_filled_long_after_loading(python):
    def gaps(summary):
        return [gap for gap in summary["gaps"] if gap["module"].endswith("libtorch_npu.so")]

    tracer, job = python.record("marks.py", "launched")
    job.do("map-torch_npu", "allocate 64")
    tracer.until_captured(lambda summary: summary["books"])
    job.do("import torch_npu._C")
    tracer.until_captured(gaps)
    check_forms(tracer, job, "torch_npu", TORCH_NPU_FORMS, [STEP, "on a stream"])
