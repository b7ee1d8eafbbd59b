"""What the tests that play an outside project share."""

import re

from support.harness import BUILD, SOURCE, Case

CONSUMER = SOURCE / "tests" / "package" / "consumer"


def cached(variable, build=BUILD):
    """A variable from a build folder's CMake cache."""
    return re.search(rf"(?m)^{variable}:\w+=(.*)$", (build / "CMakeCache.txt").read_text())[1]


class OutsideCase(Case):
    def configure(self, *options):
        self.execute("cmake", "-G", "Ninja", "-S", CONSUMER, "-B", "out", *options)
        return self.folder / "out"

    def needed(self, binary):
        dynamic = self.execute("readelf", "-d", binary, env={"LC_ALL": "C"}).stdout
        return set(re.findall(r"Shared library: \[(.*)\]", dynamic))

    def check_programs(self, folder):
        """The consumer's three programs, however they were built."""
        self.execute(folder / "record")
        counted = self.execute(folder / "count_ranges", "consumer.wstrace")
        self.assertEqual(counted.stdout, "outside 3\n")
        refused = self.execute(folder / "count_ranges", CONSUMER / "record.cpp", status=1)
        self.assertIn("is not a Warpscope trace", refused.stdout)
        self.assertIn("libwarpscope.so.0", self.needed(folder / "only_linked"))
        self.execute(folder / "only_linked")
