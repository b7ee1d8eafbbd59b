"""However a program ends and whatever surrounds it, it is unharmed and its trace is honest."""

import os
import shutil
import signal
import sys
import unittest

from gpu.places import PROGRAMS, script
from support.harness import GpuCase

ENDINGS = PROGRAMS / "endings"
MIB = 1 << 20


class Endings(GpuCase):
    def assert_whole(self, scenario, ticks, status=0):
        trace = self.record(ENDINGS, scenario, status=status)
        info, tick = self.info(trace), self.by_name(trace, "kernels")["tick"]
        self.assertEqual((info["complete"], info["warnings"], tick["calls"]), (True, [], ticks))
        self.assertGreater(tick["min_ns"], 0)
        return trace

    def test_returning_without_a_synchronisation_loses_nothing(self):
        self.assert_whole("return", 10)

    def test_exit_from_another_thread_loses_nothing(self):
        self.assert_whole("exit-from-thread", 10, status=3)

    def test_work_before_and_after_a_device_reset_is_kept(self):
        self.assert_whole("reset", 15)

    def test_a_reset_frees_memory_but_the_last_one_hides_no_leak(self):
        rows = self.report(self.record(ENDINGS, "reset-with-memory"), "memory")
        (row,) = [row for row in rows if row["kind"] == "device"]
        self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (128 << 20, 96 << 20))

    def test_a_destroyed_context_frees_its_own_memory_alone(self):
        rows = self.report(self.record(ENDINGS, "destroy-with-memory"), "memory")
        (row,) = [row for row in rows if row["kind"] == "device"]
        self.assertEqual((row["peak_bytes"], row["unfreed_bytes"]), (144 << 20, 48 << 20))
        self.assertEqual((row["allocations"], row["allocated_bytes"]), (5, 248 << 20))

    def test_a_reset_is_on_disk_while_the_program_waits(self):
        trace = self.record(ENDINGS, "reset-then-kill", status=128 + signal.SIGKILL)
        self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 10)

    def test_a_static_destructor_does_what_it_would_have_and_is_recorded(self):
        bare = self.execute(ENDINGS, "static-destructor").stdout
        print(bare)
        self.assert_whole("static-destructor", 15 if bare == "late 0\n" else 10)
        self.assertEqual(self.ran.stdout, bare)

    def test_a_kernel_running_at_exit_is_flagged(self):
        trace = self.record("--drain-timeout", "200ms", ENDINGS, "running-at-exit")
        kernels, info = self.by_name(trace, "kernels"), self.info(trace)
        self.assertEqual((kernels["spin"]["calls"], kernels["spin"]["max_ns"]), (1, None))
        self.assertGreater(kernels["tick"]["min_ns"], 0)
        self.assertTrue(info["complete"])
        self.assertIn("had not finished", str(info["warnings"]))

    def test_a_kernel_that_spans_several_flushes_appears_once_with_its_time(self):
        spin = self.by_name(self.assert_whole("long-kernel", 3000), "kernels")["spin"]
        self.assertEqual(spin["calls"], 1)
        self.assertAlmostEqual(spin["total_ns"], 700e6, delta=5e6)

    def test_a_program_that_never_idles_keeps_all_but_its_last_second(self):
        for scenario, number in (("sigkill", signal.SIGKILL), ("abort", signal.SIGABRT)):
            with self.subTest(scenario):
                trace = self.record(ENDINGS, scenario, status=128 + number)
                kept = self.by_name(trace, "kernels")["spin"]["calls"]
                print(f"{scenario}: {kept} of 2000 kernels of 1 ms were kept")
                self.assertGreaterEqual(kept, int(self.ran.stdout))
                self.assertIn("cut short", str(self.info(trace)["warnings"]))

    def test_a_faulting_kernel_keeps_the_work_before_it(self):
        trace = self.record(ENDINGS, "fault", status=4)
        kernels, info = self.by_name(trace, "kernels"), self.info(trace)
        self.assertEqual(kernels["tick"]["calls"], 10)
        self.assertGreater(kernels["tick"]["min_ns"], 0)
        self.assertIn("fault", str(info["warnings"]))

    def test_with_timestamps_on_the_device_a_fault_keeps_the_counts_and_is_named(self):
        trace = self.record("--timestamps", "device", ENDINGS, "fault", status=4)
        self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 10)
        self.assertIn("fault", str(self.info(trace)["warnings"]))

    def test_children_forked_before_and_after_cuda_starts_do_not_hang(self):
        self.assertEqual(len(self.info(self.assert_whole("fork", 15))["processes"]), 2)

    def test_200_short_lived_threads_are_all_recorded(self):
        self.assert_whole("threads", 400)

    def test_a_stream_capture_survives_our_flushes(self):
        self.assert_whole("capture", 10)


class Processes(GpuCase):
    def workers_of(self, trace):
        self.assertEqual(self.by_name(trace, "kernels")["worker_kernel"]["calls"], 2 * 3)
        # A launcher may start CUDA too, to look at the machine.
        processes = [p for p in self.info(trace)["processes"] if p["records"] > 0]
        self.assertEqual(len({process["pid"] for process in processes}), 2, processes)
        self.assertEqual([p["host"] for p in processes], [os.uname().nodename] * 2)
        return processes

    def test_multiprocessing_workers_are_each_there_once(self):
        for method in ("fork", "spawn"):
            with self.subTest(method):
                self.workers_of(self.record(*script(self, "workers.py", "cupy"), method))

    def test_mpi_ranks_are_labelled(self):
        if not shutil.which("mpirun"):
            self.skipTest("mpirun is not installed")
        mpirun = ["mpirun", "--oversubscribe", "-np", 2]
        mpirun += ["--allow-run-as-root"] if os.geteuid() == 0 else []
        trace = self.record(*mpirun, *script(self, "workers.py", "cupy"), "rank")
        self.keep(trace, "ranks.wstrace")
        self.assertEqual(sorted(p["rank"] for p in self.workers_of(trace)), [0, 1])

    def test_torchrun_ranks_are_labelled(self):
        _, workers = script(self, "workers.py", "cupy", "torch")
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
        trace = self.record(*torchrun, "--master-addr", "127.0.0.1", workers, "rank")
        self.assertEqual(self.by_name(trace, "kernels")["worker_kernel"]["calls"], 2 * 3)
        ranks = [p["rank"] for p in self.info(trace)["processes"] if p["rank"] is not None]
        self.assertEqual(sorted(ranks), [0, 1])


@unittest.skipUnless(os.environ.get("TEST_LONG"), "it takes a minute; set TEST_LONG=1")
class LongRuns(GpuCase):
    def test_a_graph_replayed_to_30_million_kernels_has_flat_memory_and_valid_times(self):
        for place in ("host", "device"):
            with self.subTest(place):
                self.assert_flat(
                    self.record(
                        "--quiet", "--timestamps", place, ENDINGS, "graph", 30_000, timeout=200
                    )
                )

    def assert_flat(self, trace):
        host, gpu = zip(
            *(map(int, line.split()) for line in self.ran.stdout.splitlines()), strict=True
        )
        print("host MiB", [n // MIB for n in host], "GPU MiB", [n // MIB for n in gpu])
        print(trace.stat().st_size / 30e6, "bytes a kernel")
        self.assertEqual(self.info(trace)["warnings"], [])
        self.assertEqual(self.by_name(trace, "kernels")["tick"]["calls"], 30_000_000)
        self.assertLess(host[-1] - host[1], 16 * MIB)
        self.assertLess(gpu[-1] - gpu[1], 16 * MIB)
