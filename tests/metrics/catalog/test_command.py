"""`warpscope metrics`, on the toolkit's real catalogue."""

import re

from support.harness import SOURCE, Case


class MetricsCommandTest(Case):
    def listed(self, *arguments):
        return {
            m["name"]: m for m in self.json("metrics", "--chip", "GH100", *arguments)["metrics"]
        }

    def refused(self, *arguments):
        return self.warpscope("metrics", *arguments, status=2).stderr

    def test_a_search_shows_description_unit_and_formula(self):
        text = self.warpscope("metrics", "achieved_occ", "--chip", "gh100").stdout
        self.assertIn("Active warps", text)
        self.assertIn("= sm__warps_active.avg.pct_of_peak_sustained_active / 100", text)
        self.assertEqual(self.listed("gld_throughput")["gld_throughput"]["unit"], "byte/s")

    def test_a_search_looks_at_names_descriptions_and_suffixes(self):
        found = self.listed("BYTES READ FROM DRAM")["dram__bytes_read"]
        self.assertIn(".sum.per_second", found["suffixes"].split())
        self.assertIsNone(found["formula"])
        self.assertEqual(list(self.listed("dram__bytes_read.sum")), ["dram__bytes_read.sum"])
        self.assertIn("dram__bytes.sum.per_second", self.listed(r"^dram__bytes\..*second"))

    def test_no_pattern_lists_every_kind_of_name(self):
        self.assertLessEqual({"ipc", "launch__grid_size", "sm__throughput"}, set(self.listed()))

    def test_a_check_counts_passes(self):
        names = "dram__bytes_read.sum, IPC, launch__grid_size,"
        checked = self.json("metrics", "--check", names, "--chip", "H100")
        self.assertEqual((checked["chip"], checked["passes"]), ("GH100", 1))
        self.assertEqual((len(checked["metrics"]), len(checked["counters"])), (3, 2))
        text = self.warpscope("metrics", "--check", names, "--chip", "GH100").stdout
        self.assertIn("1 pass on GH100", text)

    def test_sets_and_sections_are_listed_with_their_passes(self):
        sets = self.json("metrics", "--list", "sets", "--chip", "GH100")["sets"]
        passes = {row["name"]: row["passes"] for row in sets}
        self.assertEqual(list(passes), ["quick", "basic", "detailed", "roofline", "full"])
        self.assertTrue(1 == passes["quick"] < passes["basic"] < passes["detailed"], passes)
        sections = self.json("metrics", "--list", "sections", "--chip", "GH100")["sections"]
        self.assertEqual([row["name"] for row in sections if row["passes"] == 0], ["launch"])

    def test_mistakes_are_named_with_their_cures(self):
        self.assertIn(
            "gld_throughput", self.refused("--check", "gld_ghroughput", "--chip", "GH100")
        )
        self.assertIn("gld_throughput", self.refused("gld_ghroughput", "--chip", "GH100"))
        self.assertIn("names none", self.refused("--check", "", "--chip", "GH100"))
        self.assertIn("GA100", self.refused("--chip", "GX999"))
        self.assertIn("sets, sections or chips", self.refused("--list", "everything"))
        self.assertIn("one pattern", self.refused("ipc", "--check", "ipc"))

    def test_the_manual_lists_exactly_the_nvprof_names_that_exist(self):
        manual = (SOURCE / "docs" / "metrics.md").read_text()
        table = manual.split("## nvprof's names")[1].split("\n## ")[0]
        rows = [line for line in table.splitlines() if line.startswith("| `")]
        named = {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}
        ours = {name for name in self.listed() if "__" not in name}
        self.assertEqual(named, ours)
