"""Several runs can share an output folder."""

import json
import time


def start_run(lab, folder, size, *flags):
    command = [lab.workload("job"), f"keep {size}"]
    return lab.tracer(*flags, "--", *command, libraries=lab.libraries, folder=folder)


def live_bytes(summary_text):
    return sum(book["live_bytes"] for book in json.loads(summary_text)["books"])


def test_runs_in_the_same_second_overwrite_nothing(lab):
    folder = lab.folder("results")
    # Whichever of the next seconds these runs start in, an earlier run already has its name.
    stamps = [time.strftime("%Y%m%d%H%M%S", time.gmtime(time.time() + n)) for n in range(10)]
    earlier = [folder / f"leaks_capture_{stamp}.mslk" for stamp in stamps]
    for capture in earlier:
        capture.write_text("an earlier run")
    for tracer in [start_run(lab, folder, size) for size in (4096, 8192)]:
        tracer.finish()

    assert {capture.read_text() for capture in earlier} == {"an earlier run"}
    assert len(list(folder.glob("*.mslk"))) == len(earlier) + 2
    assert len(list(folder.glob("dump/*.csv"))) == 2
    assert sorted(live_bytes(path.read_text()) for path in folder.glob("*.json")) == [4096, 8192]


def test_latest_and_the_folder_mean_the_newest_run_alone(lab):
    folder = lab.path / "results"
    start_run(lab, folder, 4096).finish()
    results = start_run(lab, folder, 8192, "--format", "none").finish()

    assert {link.name for link in results.latest.iterdir()} == {"capture.mslk", "summary.json"}
    assert live_bytes((results.latest / "summary.json").read_text()) == 8192
    assert live_bytes(lab.run_program("report", "--json", folder).stdout.whole()) == 8192
