"""Times the training step with samples of threads and without, by turns in this one process.

It takes the number of turns, and prints a step's mean time in each. Two processes would differ by
more than the samples cost.
"""

import json
import sys

from torch_worker import make_training_step, time_ns

import warpscope

SETTLING_STEPS, STEPS = 2, 6


def main() -> None:
    step = make_training_step()
    means_ns: dict[str, list[float]] = {"on": [], "off": []}
    for turn in range(int(sys.argv[1])):
        for cpu in sorted(means_ns, reverse=turn % 2 == 0):
            with warpscope.profile(keep="10s", cpu=cpu):
                each_ns = [time_ns(step) for _ in range(SETTLING_STEPS + STEPS)]
                if turn == 0:
                    counts = warpscope.snapshot(f"{cpu}.wstrace").info()["counts"]
                    if not counts["kernels"] or bool(counts["thread_samples"]) != (cpu == "on"):
                        sys.exit(f"with cpu={cpu}, the recording held {counts}")
                else:
                    means_ns[cpu].append(sum(each_ns[SETTLING_STEPS:]) / STEPS)
    print(json.dumps(means_ns))


if __name__ == "__main__":
    main()
