"""In which library the launching thread spends a launch or a graph node."""

from collections import defaultdict

from contenders import AFTER, BARE, FLOOR
from results import Results
from suites import Plan, finish_all, take_turns
from suites.launches import WORKLOADS
from worker import started

PROFILED = ("trivial", "graph")
TURNS = 6
LONGER = 5
"""Times a turn of the timed benchmark, for some hundreds of samples."""
PARTS = {
    "libworkloads": "program and runtime",
    "libcuda.": "driver",
    "libcupti": "CUPTI",
    "libwarpscope": "tracer",
    "libfloor": "tracer",
}
OTHER = "C library and kernel"


def part_of(library: str) -> str:
    return next((part for start, part in PARTS.items() if library.startswith(start)), OTHER)


def run(plan: Plan, results: Results) -> None:
    contenders = plan.among(BARE, FLOOR, AFTER) + plan.recorders
    with started(plan.build, contenders, results.errors) as workers:
        for name in PROFILED:
            workload = WORKLOADS[name]
            spent: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
            for worker in workers:
                worker.ask(name, workload.count)
            for worker, cpu in take_turns(workers, TURNS):
                reply = worker.ask(f"profile:{name}", workload.count * LONGER, cpu)
                ns_a_sample = reply["result"]["ns"] / sum(reply["samples"].values())
                for library, hits in reply["samples"].items():
                    spent[worker.contender.name][part_of(library)] += hits * ns_a_sample / TURNS
            for contender, parts in spent.items():
                for part in dict.fromkeys([*PARTS.values(), OTHER]):
                    results.add(f"{workload.measure}, in: {part}", contender, parts[part])
        finish_all(workers, results)
