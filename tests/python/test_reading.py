"""`load`, tables, advice, diff and exports, against what the command gives."""

import re
import shutil
import sqlite3
from contextlib import closing

from support.harness import FIXTURES
from support.scripts import FakeScriptCase, ScriptCase

KNOWN = FIXTURES / "known_work.wstrace"
EVERY_KIND = [FIXTURES / "version1.wstrace", FIXTURES / "version1_stacks.wstrace"]


class Tables(ScriptCase):
    def setUp(self):
        super().setUp()
        self.use_python_with_tables()

    def test_every_report_has_the_values_of_the_commands_json(self):
        listing = self.warpscope("stats", "--help").stdout.split("Reports:")[1]
        names = re.findall(r"(?m)^  ([a-z-]+)  ", listing)
        self.assertGreater(len(names), 30)
        traces = [KNOWN, *EVERY_KIND, *sorted(FIXTURES.glob("reports/*.wstrace"))]
        said = self.said(
            f"""
            for trace in map(warpscope.load, sys.argv[1:]):
                tables = {{name: trace.report(name) for name in {names}}}
                for table in tables.values():
                    table.validate(full=True)
                say({{name: table.to_pylist() for name, table in tables.items()}})
            """,
            *traces,
        )
        for trace, tables in zip(traces, said, strict=True):
            expected = self.json("stats", trace, "--report", ",".join(names))
            for name in names:
                self.assertEqual(tables[name], expected[name], f"{trace.name}: {name}")

    def test_filters_are_the_commands(self):
        cases = [
            ("kernel=re.compile('SAXPY|scale', re.I)", ["--kernel", "(?i)SAXPY|scale"]),
            ("range='solve', device=[0, 1]", ["--range", "solve", "--device", "0,1"]),
            ("from_=0.2, until=timedelta(seconds=1)", ["--from", "200ms", "--until", "1"]),
        ]
        lines = [f"say(trace.report('kernels', {keywords}).to_pylist())" for keywords, _ in cases]
        start = "import re\nfrom datetime import timedelta\ntrace = warpscope.load(sys.argv[1])\n"
        said = self.said(start + "\n".join(lines), KNOWN)
        for rows, (_, flags) in zip(said, cases, strict=True):
            self.assertEqual(rows, self.report(KNOWN, "kernels", *flags))
        self.assertNotIn(said[1], ([], self.report(KNOWN, "kernels")))

    def test_records_are_as_many_as_info_counts_and_have_names_in_place_of_ids(self):
        for trace, counters_of_a_launch in zip(EVERY_KIND, (2, 0), strict=True):
            counts = self.info(trace)["counts"]
            (tables,) = self.said(
                f"""
                trace = warpscope.load(sys.argv[1])
                tables = {{name: trace.records(name).read_all() for name in {list(counts)}}}
                for table in tables.values():
                    table.validate(full=True)
                say({{name: table.to_pylist() for name, table in tables.items()}})
                """,
                trace,
            )
            counts["measurements"] *= counters_of_a_launch
            self.assertEqual({name: len(rows) for name, rows in tables.items()}, counts)
        call, span = tables["calls"][0], tables["ranges"][0]
        self.assertEqual(
            [call[key] for key in ("name", "file", "line", "function", "rank")],
            ["cudaLaunchKernel", "train.py", 23, "step", None],
        )
        self.assertEqual(span["arguments"], '{"peer": -1, "operation": "sum"}')

    def test_pandas_polars_and_duckdb_get_the_commands_totals(self):
        said = self.said(
            """
            import duckdb, polars
            trace = warpscope.load(sys.argv[1])
            frame = trace.records("kernels").read_pandas()
            say(frame.groupby("name").duration_ns.sum().to_dict())
            rows = trace.record_rows("kernels")
            say(dict(polars.DataFrame(rows).group_by("name").agg(polars.sum("duration_ns")).rows()))
            for _ in range(2):
                totals = duckdb.sql("select name, sum(duration_ns) from rows group by name")
                say(dict(totals.fetchall()))
            """,
            KNOWN,
        )
        totals = {row["name"]: row["total_ns"] for row in self.report(KNOWN, "kernels")}
        self.assertGreater(len(totals), 1)
        self.assertEqual(said, [totals] * 4)


class Streams(FakeScriptCase):
    LAUNCHES = 200_000

    def setUp(self):
        super().setUp()
        self.use_python_with_tables()

    def test_records_stream_in_bounded_memory_and_end_with_their_reader(self):
        # Each name is repeated in its row, so these rows come to 400 MB.
        trace = self.trace_of(f"repeat:{self.LAUNCHES} {{ launch:{'k' * 2000} }}", "--api", "none")
        (rows, grown_mb), (before, open_, after), in_child = self.said(
            """
            import pyarrow, resource
            def peak_mb(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            def threads(): return len(os.listdir("/proc/self/task"))
            trace = warpscope.load(sys.argv[1])
            start = peak_mb()
            say(sum(len(batch) for batch in trace.records("kernels")), peak_mb() - start)

            before = threads()
            reader = trace.records("kernels")
            reader.read_next_batch()
            during = threads()
            if os.fork() == 0:
                message = failure(reader.read_all)
                del reader
                open("child", "w").write(f"{message} {len(trace.report('kernels'))}")
                os._exit(0)
            os.wait()
            del reader
            import time
            deadline = time.monotonic() + 30  # A thread stays listed for a moment after its join.
            while threads() > before and time.monotonic() < deadline:
                time.sleep(0.01)
            say(before, during, threads())
            say(open("child").read())
            unfinished_at_exit = trace.records("kernels")
            """,
            trace,
        )
        self.assertEqual(rows, self.LAUNCHES)
        self.assertLess(grown_mb, 100)
        self.assertGreater(open_, before)
        self.assertLessEqual(after, before)
        self.assertRegex(in_child, r"before a fork.* 1$")

    def test_bytes_that_are_no_text_are_spelled_as_in_json(self):
        (names,) = self.said(
            r"""
            with warpscope.profile("a.wstrace") as recording, warpscope.scope("größe 🙂\0"):
                launch(b"bad\xff", 1000, 1)
            say(recording.trace.records("kernels").read_all().select(["name", "range"]).to_pylist())
            """
        )
        self.assertEqual(names, [{"name": r"bad\xff", "range": "größe 🙂\0"}])


class Answers(ScriptCase):
    def test_the_summary_info_and_advice_are_the_commands(self):
        trace = next(path for path in sorted(FIXTURES.glob("advice/*")) if self.findings(path))
        summary, info, advice, findings = self.said(
            """
            import dataclasses
            trace = warpscope.load(sys.argv[1])
            say(str(trace))
            say(trace.info())
            say(str(warpscope.advise(trace)))
            say([dataclasses.asdict(finding) for finding in trace.advise().findings])
            """,
            trace,
        )
        self.assertEqual(summary, self.warpscope("stats", trace).stdout.rstrip())
        self.assertEqual(info, self.info(trace))
        self.assertEqual(advice, self.warpscope("advise", trace).stdout.rstrip())
        self.assertEqual(findings, self.findings(trace))

    def findings(self, trace):
        return self.json("advise", trace)["findings"] if trace.suffix == ".wstrace" else []

    def test_diff_gives_the_commands_rows(self):
        rows, gate = self.said(
            """
            import dataclasses
            found = warpscope.diff(warpscope.load(sys.argv[1]), sys.argv[1], confidence=90)
            say([dataclasses.asdict(row) for row in found.rows])
            say(found.passed)
            """,
            KNOWN,
        )
        self.assertEqual(rows, self.json("diff", KNOWN, KNOWN, "--confidence", "90")["rows"])
        self.assertIsNone(gate)

    def test_diff_compares_two_kernels_of_one_trace(self):
        trace = FIXTURES / "programs" / "sgemm-lines.wstrace"
        (rows,) = self.said(
            """
            import dataclasses
            found = warpscope.diff(sys.argv[1], sys.argv[1], old_kernel="naive", new_kernel="<1>")
            say([dataclasses.asdict(row) for row in found.rows])
            """,
            trace,
        )
        by_command = self.json("diff", trace, "--old-kernel", "naive", "--new-kernel", "<1>")
        self.assertEqual((rows, rows[0]["verdict"]), (by_command["rows"], "faster"))

    def test_exports_go_by_the_ending_and_replace_a_file_only_by_force(self):
        refused, page = self.said(
            """
            trace = warpscope.load(sys.argv[1])
            trace.export("-a b.sqlite")
            say(failure(trace.export, "-a b.sqlite"))
            trace.export("-a b.sqlite", force=True, range="solve")
            say(trace._repr_html_())
            """,
            KNOWN,
        )
        self.assertRegex(refused, "^ArgumentError: .*exists already; force=True replaces it")
        with closing(sqlite3.connect(self.folder / "-a b.sqlite")) as database:
            (count,) = database.execute(
                "select count(*) from CUPTI_ACTIVITY_KIND_KERNEL"
            ).fetchone()
        self.assertEqual(count, 20)
        self.assertRegex(page, r'(?is)^<iframe [^<>]*srcdoc="&lt;!doctype[^<>"]*"></iframe>$')

    def test_a_pattern_or_a_list_opens_several_files(self):
        for name, source in zip(("rank0", "rank1"), EVERY_KIND, strict=True):
            shutil.copy(source, self.folder / f"{name}.wstrace")
        said = self.said(
            """
            import pathlib
            for paths in "rank*.wstrace", sorted(pathlib.Path().glob("rank*")):
                trace = warpscope.load(paths)
                os.chdir("/")
                say(trace.info()["records"])
                os.chdir(os.path.dirname(trace.paths[0]))
            """
        )
        self.assertEqual(said, [sum(self.info(path)["records"] for path in EVERY_KIND)] * 2)

    def test_bad_input_raises_what_names_its_cause(self):
        shutil.copy(KNOWN, self.folder / "a.wstrace")
        cases = {
            "warpscope.load, 'none*.wstrace'": r"TraceError: .*none\*.wstrace.*No such file",
            "warpscope.load, 'script.py'": "TraceError: .*is not a Warpscope trace",
            "warpscope.load, []": "ArgumentError: name at least one",
            "trace.report_rows, 'kernal'": "ArgumentError: there is no report 'kernal'.*kernels",
            "trace.record_rows, 'gaps'": "ArgumentError: there are no records called 'gaps'.*calls",
            "trace.report_rows, 'kernels', kernel='('": "ArgumentError: --kernel",
            "trace.report_rows, 'kernels', kernel=['a']": "ArgumentError: kernel= takes one value",
            "trace.report_rows, 'kernels', rank=[]": "ArgumentError: rank= is empty",
            "trace.report_rows, 'kernels', rang='a'": "ArgumentError: there is no filter rang=",
            "trace.advise, until='soon'": "ArgumentError: --until.*soon",
            "trace.export, 'a.xyz'": "ArgumentError: name a format",
            "warpscope.load, None": "ArgumentError: path= takes a path, not None",
            "warpscope.load, open('a.wstrace', 'rb')": "ArgumentError: path= takes a path",
            "warpscope.diff, trace, None": "ArgumentError: path= takes a path",
            "trace.to_parquet, None": "ArgumentError: folder= takes a path",
            "trace.summary, ['kernels', 'api']": "ArgumentError: report= takes one value",
            "warpscope.profile, 3": "ArgumentError: output= takes a path",
            "warpscope.profile, html='a.html'": "ArgumentError: html= takes True or False",
            "warpscope.profile, steps='1-3'": "ArgumentError: steps= takes numbers",
            "warpscope.measure, int, warmup=2.5": "ArgumentError: warmup= takes a whole number",
            "warpscope.compare, int, int, rounds='3'": "ArgumentError: rounds= takes a whole",
            "trace.report, 'kernels'": "ImportError: tables need pyarrow",
            "lambda: replace() and trace.info()": "TraceError: .*has been replaced",
        }
        start = f"""\
import shutil
sys.modules["pyarrow"] = None
trace = warpscope.load("a.wstrace")
def replace(): return shutil.copy({str(EVERY_KIND[0])!r}, "a.wstrace")
"""
        said = self.said(start + "".join(f"say(failure({call}))\n" for call in cases))
        for message, pattern in zip(said, cases.values(), strict=True):
            self.assertRegex(message or "", pattern)

    def test_a_damaged_trace_warns_at_the_callers_line(self):
        (self.folder / "cut.wstrace").write_bytes(KNOWN.read_bytes()[:-20])
        ((categories, files, texts),) = self.said(
            """
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                warpscope.load("cut.wstrace")
            say(*zip(*((w.category.__name__, w.filename, str(w.message)) for w in caught)))
            """
        )
        self.assertEqual(texts, self.info(self.folder / "cut.wstrace")["warnings"])
        self.assertEqual({*categories, *files}, {"TraceWarning", str(self.folder / "script.py")})


class Command(ScriptCase):
    def test_the_module_is_the_command_and_has_its_version(self):
        (version,) = self.said("say(warpscope.__version__)")
        printed = self.execute(self.python, "-m", "warpscope", "--version").stdout
        self.assertEqual(printed, f"warpscope {version}\n")
        self.execute(self.python, "-m", "warpscope", "stats", "missing.wstrace", status=2)
