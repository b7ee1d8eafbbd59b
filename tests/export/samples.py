"""The traces that sample_trace.cpp writes, and what is in them."""

from support.harness import BUILD, Case

US = 1000
MIB = 1 << 20
SCALE = "void demo::scale<float>(float*, int)"
REDUCE = "reduce(float const*, float*)"
MARKUP = '</script><img src=x onerror="window.broken=1"><!--'
HOSTILE_NAMES = [MARKUP, "=1+1", 'a"b,c\nd\x1b[31m', "bad\\xff", "w" * 65536]

# Launches and total time in the sample "steps".
KERNELS = {
    SCALE: (10, sum(range(200, 210)) * US),
    REDUCE: (10, 10 * 100 * US),
    "node": (3, 3 * 50 * US),
    "lost": (1, 0),
}


class SampleCase(Case):
    def sample(self, name):
        path = self.folder / f"{name}.wstrace"
        self.execute(BUILD / "tests" / "sample_trace", name, path)
        return path
