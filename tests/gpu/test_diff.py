"""The 5% gate on real runs: quiet for a program against itself, and sure of a 10% slowdown.

Twenty independent comparisons of five runs a side would take 400 runs. These slide a window over
two pools instead. Each comparison has its own pair of windows, whose runs are consecutive, as in a
CI job, and never on both sides; but neighbouring comparisons share runs. The comparisons of one
run a side use the same pools.
"""

import shutil
import time

from support.harness import BUILD, GpuCase

PROGRAM = BUILD / "tests" / "programs" / "steps"
ROUNDS = 100_000
COMPARISONS = 20
REPEATS = 5


class Gate(GpuCase):
    def record_pools(self):
        plain, slow = [], []
        start = time.monotonic()
        for i in range(COMPARISONS + 2 * REPEATS - 1):
            plain.append(self.record("--quiet", PROGRAM, ROUNDS, timeout=20))
            if i < COMPARISONS + REPEATS - 1:
                slow.append(self.record("--quiet", PROGRAM, ROUNDS * 11 // 10, timeout=20))
        print(f"{len(plain) + len(slow)} runs took {time.monotonic() - start:.0f} s")
        return plain, slow

    def diff(self, old, new):
        for name, traces in (("old", old), ("new", new)):
            shutil.rmtree(self.folder / name, ignore_errors=True)
            (self.folder / name).mkdir()
            for trace in traces:
                shutil.copy(trace, self.folder / name)
        return self.warpscope("diff", "old", "new", "--fail-over", "5%", status=None)

    def failures(self, title, pairs):
        results = [self.diff(old, new) for old, new in pairs]
        for done in results:
            self.assertIn(done.returncode, (0, 1), done.stdout + done.stderr)
        failed = [done.stdout for done in results if done.returncode == 1]
        print(f"{title}: {len(failed)} of {len(results)} tripped the gate\n{results[0].stdout}")
        return failed

    def test_the_gate_trips_on_a_planted_slowdown_and_never_without(self):
        plain, slow = self.record_pools()
        for name, pool in (("plain", plain), ("slow", slow)):
            for number, trace in enumerate(pool):
                self.keep(trace, f"diff-{name}-{number}.wstrace")
        for size in (REPEATS, 1):
            with self.subTest(runs_a_side=size):
                starts = range(COMPARISONS)
                itself = [(plain[i : i + size], plain[i + size : i + 2 * size]) for i in starts]
                planted = [(plain[i : i + size], slow[i : i + size]) for i in starts]
                false_alarms = self.failures(f"itself, {size} a side", itself)
                caught = self.failures(f"10% slower, {size} a side", planted)
                self.assertEqual(false_alarms, [], "\n".join(false_alarms))
                self.assertGreaterEqual(len(caught), COMPARISONS - 1)
