"""The report on 1, 10 and 100 million events, and on a million live blocks

The steps grow with the events. It needs 1.3 GB of disk for the captures, and 1 GB in TMPDIR.
"""

from statistics import median

from captures import Training
from figures import print_table, print_target, spread

ROUNDS = 3
MILLIONS = (1, 10, 100)
TENSORS_PER_STEP = (1000, 5)
# The last is the dearest: the table of blocks has just doubled.
FEW_BLOCKS, MANY_BLOCKS = 10_000, (1_000_000, 1_050_000)
EVENTS_WITH_BLOCKS = 3_000_000
TARGET_MB, TARGET_BLOCK_BYTES = 256, 100
LEEWAY = 1.25  # of "linear", "level" and "about"


def take_turns(trainings, rounds):
    """Return each training's costs."""
    return list(zip(*([training.report() for training in trainings] for _ in range(rounds))))


def measure_lengths(build, scratch, rounds, tensors):
    """Return the rows, and the median nanoseconds per event and megabytes of each length."""
    trainings = [Training(build, scratch, count * 10**6, tensors=tensors) for count in MILLIONS]
    rows, times, sizes = [], [], []
    for count, training, costs in zip(MILLIONS, trainings, take_turns(trainings, rounds)):
        nanoseconds = [cost.seconds * 1e9 / training.events for cost in costs]
        megabytes = [cost.peak_bytes / 1e6 for cost in costs]
        name = f"{count} million events, {training.made['steps']:,} steps"
        rows.append((name, spread(nanoseconds, 0), spread(megabytes, 1)))
        times.append(median(nanoseconds))
        sizes.append(median(megabytes))
        training.path.unlink()
    return rows, times, sizes


def measure_blocks(build, scratch, rounds):
    counts = FEW_BLOCKS, *MANY_BLOCKS
    trainings = [Training(build, scratch, EVENTS_WITH_BLOCKS, live=count) for count in counts]
    few, *others = take_turns(trainings, rounds)
    per_block = {
        count: [(a.peak_bytes - b.peak_bytes) / (count - FEW_BLOCKS) for a, b in zip(many, few)]
        for count, many in zip(MANY_BLOCKS, others)
    }
    print_table(
        ("", "bytes per live block"),
        *((f"{count:,} live blocks", spread(sizes, 0)) for count, sizes in per_block.items()),
    )
    dearest = max(map(median, per_block.values()))
    print_target(f"about {TARGET_BLOCK_BYTES} bytes", dearest <= LEEWAY * TARGET_BLOCK_BYTES)


def measure(build, scratch, rounds):
    rows, times, sizes = zip(
        *(measure_lengths(build, scratch, rounds, n) for n in TENSORS_PER_STEP)
    )
    print_table(("", "ns per event", "peak MB"), *(row for some in rows for row in some))
    print_target("linear time", all(each[-1] <= LEEWAY * min(each) for each in times))
    # Memory rises until the table of steps has its 10,000 rows and the spools go to disk. Both have
    # happened by the middle length of the loop with small steps.
    plateau, most = sizes[-1][-2], max(map(max, sizes))
    print_target("level memory, once the table of steps is full", most <= LEEWAY * plateau)
    print_target(f"under {TARGET_MB} MB", most < TARGET_MB)
    measure_blocks(build, scratch, rounds)
