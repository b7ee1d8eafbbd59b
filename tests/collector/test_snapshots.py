"""--keep, snapshots, hangs and --snapshot-on."""

import time

from support.fakes import linked
from support.harness import TIMEOUT
from support.live import LiveCase, idle_until

END = idle_until("end")
MINUTE_NS = 60_000_000_000
HANG = f"""launch:earlier sync push:step stream:7 launch:stuck:1:{MINUTE_NS} launch:next copy:64
    stream:8 launch:beside touch:ready sync"""


class Snapshots(LiveCase):
    def pending(self, trace):
        return [(row["kind"], row["state"], row["name"]) for row in self.report(trace, "pending")]

    def snapshot_of_hang(self, program):
        """Once the program has reached its wait."""

        def attempt():
            trace = self.take("snapshot", program)
            return trace if "call" in [kind for kind, _, _ in self.pending(trace)] else None

        return self.wait_for(attempt)

    def test_a_snapshot_has_all_so_far_and_nothing_is_written_unasked(self):
        script = (
            f"repeat:900 {{ launch:a }} touch:ready {idle_until('go')} launch:b touch:done {END}"
        )
        program = self.left_on(script, keep="10m", output="job.wstrace")
        self.assert_whole(self.take("snapshot", program), {"a": 900})
        self.tell("go")
        self.wait_for_file("done")
        self.assert_whole(self.take("snapshot", program), {"a": 900, "b": 1})
        self.assertEqual(self.finish(program), "")
        self.assertEqual(len(list(self.folder.glob("*.wstrace*"))), 2)

    def test_a_record_that_cupti_lost_is_a_loss_and_not_a_hang(self):
        script = "launch:a sync other-takes-buffers repeat:3 { launch:b } sync touch:ready " + END
        program = self.left_on(script, keep="10m", drain_timeout="10ms")
        trace = self.take("snapshot", program, "--quiet")
        self.assertGreaterEqual(self.info(trace)["dropped"], 3)
        self.assertNotIn("kernel", [kind for kind, _, _ in self.pending(trace)])

    def test_the_old_is_forgotten_by_age_and_counts_as_not_recorded(self):
        program = self.left_on(f"launch:old sync touch:ready {END}", keep="300ms")
        self.wait_for(lambda: not self.counts(self.take("snapshot", program, "--quiet")))
        self.assert_whole(self.take("snapshot", program), {})

    def test_work_that_outlived_the_calls_of_its_time_makes_no_steps(self):
        script = "repeat:250 { launch:a:1:1000000 sync sleep:5 } snapshot:a.wstrace touch:ready"
        self.finish(self.left_on(script, linked, keep="700ms"))
        steps = self.report("a.wstrace", "steps")
        self.assertGreater(len(steps), 10)
        self.assertGreater(min(row["duration_ns"] for row in steps[2:]), 5e6)

    def test_the_oldest_makes_room_when_the_ring_is_full(self):
        script = (
            f"launch:first sync snapshot:early.wstrace repeat:40000 {{ mark:# }} touch:ready {END}"
        )
        program = self.left_on(script, linked, keep="10m", keep_size="64K", compression="none")

        def fits():
            # The latest chunk stays even if it is too large, until the next one comes.
            trace = self.take("snapshot", program, "--quiet")
            return trace if trace.stat().st_size < 80_000 else None

        self.assert_whole("early.wstrace", {"first": 1})
        self.assert_whole(self.wait_for(fits), {})
        self.wait_for(lambda: 0 < self.listed(program)[0]["kept_bytes"] <= 64 * 1024)

    def test_a_hang_shows_what_runs_what_is_queued_and_who_waits(self):
        program = self.left_on(HANG, keep="300ms", drain_timeout="200ms")
        expected = [
            ("kernel", "running", "stuck"),
            ("call", "in call", "cudaDeviceSynchronize"),
            ("range", "open", "step"),
            ("kernel", "queued", "next"),
            ("copy", "queued", "HtoD"),
        ]
        # A later snapshot still has it all, although that is older than --keep by then.
        for pause in 1.2, 0:
            trace = self.snapshot_of_hang(program)
            self.assertEqual(self.pending(trace), expected)
            timed = self.counts(trace, key="timed")
            self.assertEqual(timed, {"earlier": 1, "beside": 1, "stuck": 0, "next": 0})
            self.assertRegex(self.ran.stdout, r"Not finished(.|\n)*running +stuck")
            time.sleep(pause)

    def test_a_deep_queue_is_no_hang(self):
        script = "repeat:1200 { launch:layer:1:50e6 } touch:ready sync"
        program = self.left_on(script, keep="10m", drain_timeout="10ms")
        time.sleep(2)
        trace = self.take("snapshot", program)
        ages = {row["state"]: row["age_ns"] for row in self.report(trace, "pending")}
        self.assertGreater(ages["in call"], 1.5e9)
        self.assertLessEqual(ages["running"], 50e6)
        self.assertNotIn("stall", [row["rule"] for row in self.json("advise", trace)["findings"]])

    def test_the_kernel_is_named_even_if_cupti_is_stuck_too(self):
        program = self.left_on(HANG, keep="1m", FAKE_FLUSH_BLOCKS=1)
        self.assertIn(
            ("kernel", "unreported", "stuck"), self.pending(self.snapshot_of_hang(program))
        )

    def test_work_that_has_ended_since_is_no_longer_pending(self):
        script = "launch:long:1:1500000000 snapshot:a.wstrace sync snapshot:b.wstrace touch:ready"
        self.finish(self.left_on(script, linked, keep="1m", drain_timeout="10ms"))
        self.assertIn(("kernel", "running", "long"), self.pending("a.wstrace"))
        self.assertEqual([row for row in self.pending("b.wstrace") if row[0] != "thread"], [])
        self.assertEqual(self.counts("b.wstrace"), {"long": 1})

    def test_time_in_which_untimed_work_ran_is_not_idle(self):
        long = "launch:long:1:1500000000 snapshot:a.wstrace sync"
        script = f"launch sync {long} launch sync snapshot:b.wstrace touch:ready"
        self.finish(self.left_on(script, linked, keep="1m", drain_timeout="10ms"))
        idle = {row["cause"]: row["total_ns"] for row in self.report("b.wstrace", "gaps")}
        self.assertGreaterEqual(idle["not-recorded"], 1.5e9)

    def test_a_hang_is_the_first_finding_and_leaves_the_steps_before_it_steady(self):
        steps = "repeat:40 { launch:a:1:1000000 sync }"
        script = f"{steps} launch:a:1:{MINUTE_NS} sleep:1600 touch:ready sync"
        trace = self.snapshot_of_hang(self.left_on(script, keep="1m", drain_timeout="100ms"))
        advice = self.json("advise", trace)
        first = advice["findings"][0]
        self.assertEqual((first["rule"], first["subject"]), ("stall", "a does not end"))
        self.assertEqual(advice["next_steps"], [])
        self.assertGreater(sum(not row["warm_up"] for row in self.report(trace, "steps")), 20)

    def test_top_names_the_stuck_launch_and_says_how_old_its_figures_are(self):
        script = f"repeat:200 {{ launch:a:1:1000000 sync }} launch:stuck:1:{MINUTE_NS} sleep:1200"
        program = self.left_on(f"{script} touch:ready sync", keep="1m")
        top = "top", program.pid, "--count", "1", "--interval", "0.1", "--window", "1m"
        shown = self.json(*top)
        kernels = [row["name"] for row in shown["pending"] if row["kind"] == "kernel"]
        self.assertEqual(kernels, ["stuck"])
        self.assertGreater(shown["lag_ns"], 1.2e9)
        self.assertIn("No GPU work has been reported", self.warpscope(*top).stdout)

    def test_a_step_that_never_came_is_named_and_a_folder_takes_snapshots(self):
        (self.folder / "logs").mkdir()
        options = {"snapshot_on": "slow-step,error", "step": "typo", "output": "logs/"}
        program = self.left_on("launch sync failed-launch sleep:500 touch:ready", **options)
        self.assertIn("no range or scope named 'typo' has begun", self.finish(program))
        (file,) = (self.folder / "logs").iterdir()
        self.assertEqual(file.name, f"warpscope-{program.pid}-1-error.wstrace")

    def test_work_that_ends_soon_keeps_its_time_and_was_pending_all_the_same(self):
        script = "launch:first:1:700000000 launch:second snapshot:a.wstrace touch:ready"
        self.finish(self.left_on(script, linked, keep="1m", drain_timeout="1m"))
        self.assertEqual(self.counts("a.wstrace", key="total_ns"), {"first": 7e8, "second": 1000})
        self.assertEqual(
            [row for row in self.pending("a.wstrace") if row[0] == "kernel"],
            [("kernel", "running", "first"), ("kernel", "queued", "second")],
        )

    def test_the_api_refuses_what_it_cannot_do_and_loses_no_file(self):
        (self.folder / "taken").write_text("mine")
        inside = "launch snapshot:taken snapshot:no/folder snapshot snapshot:taken:overwrite"
        said = self.execute(*linked(f"snapshot session:job:keep:1m {{ {inside} }}")).stdout
        for line, pattern in zip(
            said.splitlines(),
            [
                "2: there is nothing",
                "1: .*exists",
                "1: cannot write .*/no/folder': there is no such folder",
                r"/job-\d+-1.wstrace$",
                "taken$",
            ],
            strict=True,
        ):
            self.assertRegex(line, pattern)
        self.assert_whole("taken", {"k": 1})
        self.assertEqual(len(list(self.folder.iterdir())), 2)

    def test_a_stall_is_written_once_however_long_it_lasts(self):
        options = {"stall": "300ms", "snapshot_after": 0, "snapshot_interval": 0}
        program = self.left_on(HANG, snapshot_on="stall", drain_timeout="100ms", **options)
        (trace,) = self.wait_for_file("*-stall.wstrace")
        self.assertEqual(trace.name, f"warpscope-{program.pid}-1-stall.wstrace")
        self.assertIn(("kernel", "running", "stuck"), self.pending(trace))
        time.sleep(1)
        self.assertEqual(len(list(self.folder.glob("*.wstrace"))), 1)

    def test_an_error_just_before_the_exit_is_written(self):
        script = "launch:good failed-launch:bad failed-launch:bad touch:ready exit:3"
        program = self.left_on(script, snapshot_on="error", snapshot_after="20s")
        self.assertEqual(program.wait(TIMEOUT), 3)
        (trace,) = self.folder.glob("*.wstrace")
        self.assertRegex(
            program.log.read_text(), f"cudaLaunchKernel returned error 9.*{trace.name}"
        )
        self.assert_whole(trace, {"good": 1})
        self.assertEqual(len(self.findings(trace, "failed-call")), 1)
