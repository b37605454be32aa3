"""Blocks that are freed in piles get the stack that frees them, and few other frees have one."""

import shutil

import pytest

from harness import build

PILE, ROUNDS = 6, 3


def freeing_functions(results):
    (site,) = (site for site in results.summary["sites"] if site["verdict"] == "late_release")
    assert site["release"]["longest_life_steps"] == PILE - 1
    freed_by = site["release"]["freed_by"]
    return freed_by and [frame["function"] or "" for frame in freed_by["native"]]


def pile_up_blocks(lab, *flags):
    tracer, job = lab.launch(flags=["--format", "none", *flags])
    job.do("init", "device 0")
    for step in range(1, PILE * ROUNDS + 3):
        job.do("start-range step start", "hold 1 2097152")
        if step % PILE == 0:
            job.do(f"release {PILE}")
        job.do("end-range")
    job.exit()
    return tracer.finish()


def test_the_drivers_blocks(lab):
    assert "release_blocks" in freeing_functions(pile_up_blocks(lab))


@pytest.mark.host_only
def test_without_stacks_the_finding_says_that_it_is_unknown(lab):
    results = pile_up_blocks(lab, "--no-stacks")
    assert freeing_functions(results) is None
    assert "What frees them is unknown" in results.summary["findings"][0]["evidence"][-1]


@pytest.mark.host_only
@pytest.mark.parametrize("variant", ["gcc-new", "gcc-old"])
def test_a_pools_tensors(lab, variant):
    shutil.copytree(build.STANDINS / "torch_npu" / variant, lab.libraries, dirs_exist_ok=True)
    job = lab.job("pool")
    job.do("device 0")
    tracer = lab.attach(job, flags=["--format", "none"])
    pile = []
    for _ in range(PILE * ROUNDS + 2):
        pile.append(job.do("step-start", "tensor 1048576"))
        if len(pile) == PILE:
            job.do(f"free {pile[0]} 1")
            pile.clear()
        job.do("step-end")
    assert any("free_tensors" in name for name in freeing_functions(tracer.stop()))
