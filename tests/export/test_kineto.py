"""The export in torch.profiler's format, read by the keys that its readers use."""

import gzip
import json
import re
from collections import Counter
from decimal import Decimal

from export.samples import HOSTILE_NAMES, KERNELS, MIB, REDUCE, SampleCase
from report.scripted import ScriptedCase, event, process
from support.fakes import FakeCase
from support.harness import BUILD, SOURCE
from support.stacks import python_with_torch

TORCH_PROFILE = """
import torch
with torch.profiler.profile(record_shapes=True) as profile:
    with torch.profiler.record_function("range"):
        torch.ones(4, 8).neg()
profile.export_chrome_trace("theirs.json")
"""

# PyTorch's operators and backward nodes are known by the names of their functions.
NATIVE_OPERATORS = """
extern "C" void fake_launch(const char*);
extern "C" void fake_synchronize();
namespace at::_ops {
struct mm { static void call() { fake_launch("gemm"); fake_launch("reduce"); } };
struct relu { static void call() { fake_launch("clamp"); } };
}
namespace torch::autograd::generated {
struct MmBackward0 { void apply() { at::_ops::mm::call(); at::_ops::mm::call(); } };
}
int main() {
  for (int i = 0; i < 2; ++i) at::_ops::mm::call();
  at::_ops::relu::call();
  torch::autograd::generated::MmBackward0().apply();
  fake_launch("plain");
  fake_synchronize();
}
"""


class Kineto:
    def __init__(self, path):
        data = path.read_bytes()
        self.text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
        self.document = json.loads(self.text, parse_float=Decimal)
        self.events = self.document["traceEvents"]

    def spans(self, *categories):
        return [e for e in self.events if e["ph"] == "X" and e["cat"] in categories]

    def around(self, inner):
        """The names of the host's events that hold it on its thread, in the order of the file."""
        return [
            outer["name"]
            for outer in self.spans("cpu_op", "user_annotation")
            if outer is not inner and outer["tid"] == inner["tid"] and holds(outer, inner)
        ]


def holds(outer, inner):
    return outer["ts"] <= inner["ts"] and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


class Samples(SampleCase, ScriptedCase):
    def export(self, trace, name="a.pt.trace.json", options=()):
        self.warpscope("export", trace, "-f", "-o", name, *options)
        return Kineto(self.folder / name)

    def test_kernels_have_their_times_their_stream_and_their_launch(self):
        kernels = self.export(self.sample("steps")).spans("kernel")
        for name, figures in KERNELS.items():
            times = [kernel["dur"] * 1000 for kernel in kernels if kernel["name"] == name]
            self.assertEqual((len(times), sum(times)), figures)
        first = next(kernel for kernel in kernels if kernel["name"] == REDUCE)
        self.assertEqual((first["pid"], first["tid"], first["ts"]), (0, 7, 1350))
        # 128 blocks of 4 warps, on 132 SMs that hold 64 warps each.
        self.assertAlmostEqual(float(first["args"].pop("blocks per SM")), 128 / 132)
        self.assertAlmostEqual(float(first["args"].pop("warps per SM")), 4 * 128 / 132)
        self.assertEqual(
            first["args"],
            {"device": 0, "context": 1, "stream": 7, "correlation": 3, "grid": [64, 2, 1]}
            | {"block": [128, 1, 1], "registers per thread": 32, "shared memory": 512}
            | {"est. achieved occupancy %": 6},
        )

    def test_copies_have_the_names_and_the_bandwidth_that_readers_look_for(self):
        trace = self.export(self.sample("steps"))
        copy = trace.spans("gpu_memcpy")[0]
        self.assertEqual(copy["name"], "Memcpy HtoD (Pinned -> Device)")
        self.assertEqual(copy["args"]["bytes"], 4 * MIB)
        self.assertEqual(copy["args"]["memory bandwidth (GB/s)"], Decimal(4 * MIB) / 100_000)
        self.assertEqual([e["name"] for e in trace.spans("gpu_memset")], ["Memset (Device)"])

    def test_all_work_is_tied_to_its_call_which_has_no_stream(self):
        trace = self.export(self.sample("steps"))
        calls = {call["args"]["correlation"]: call for call in trace.spans("cuda_runtime")}
        self.assertEqual((len(calls), trace.events[0]["ph"]), (53, "M"))
        flows = {(e["ph"], e["id"], e["tid"], e["ts"]) for e in trace.events if "id" in e}
        for work in trace.spans("kernel", "gpu_memcpy", "gpu_memset"):
            call = calls[number := work["args"]["correlation"]]
            self.assertNotIn("stream", call["args"])
            self.assertIn(("s", number, call["tid"], call["ts"]), flows)
            self.assertIn(("f", number, work["tid"], work["ts"]), flows)

    def test_each_step_holds_the_calls_of_one_round(self):
        trace = self.export(self.sample("steps"))
        steps = [e for e in trace.spans("user_annotation") if e["name"].startswith("ProfilerStep#")]
        self.assertGreaterEqual(len(steps), 9)
        self.assertEqual(steps[0]["name"], "ProfilerStep#0")
        for step in steps[1:-1]:
            calls = Counter(c["name"] for c in trace.spans("cuda_runtime") if holds(step, c))
            expected = {"cudaMemcpyAsync": 2, "cudaLaunchKernel": 2, "cudaStreamSynchronize": 1}
            self.assertEqual((step["dur"], calls), (1000, expected))

    def test_steps_in_a_window_keep_their_numbers(self):
        def starts(*options):
            ranges = self.export(self.sample("steps"), options=options).spans("user_annotation")
            return {e["name"]: e["ts"] for e in ranges if e["name"].startswith("ProfilerStep#")}

        whole, part = starts(), starts("--from", "4500us")
        self.assertGreaterEqual(len(part), 4)
        self.assertLess(part.items(), whole.items())

    def test_ranges_that_do_not_nest_go_to_other_tracks(self):
        ranges = {e["name"]: e for e in self.export(self.sample("steps")).spans("user_annotation")}
        self.assertEqual([ranges[name]["tid"] for name in ("step", "first")], [100, 101])
        names = "step", "load", "save", "first", "second"
        self.assertEqual(len({ranges[name]["tid"] for name in names}), len(names))

    def test_the_ranges_of_emit_nvtx_are_operators_and_a_programs_own_steps_stay(self):
        events = [
            event("range", "ProfilerStep#7", 0, 900),
            event("range", "aten::mm, seq = 1, op_id = 5", 100, 300),
            event("call", "cudaLaunchKernel", 200, 50),
            event("kernel", "gemm", 300, 500),
            event("range", "ProfilerStepper", 950, 10),
        ]
        trace = self.export(self.write(process(events)))
        (operator,), (call,), (kernel,) = map(trace.spans, ("cpu_op", "cuda_runtime", "kernel"))
        self.assertEqual((operator["name"], operator["dur"]), ("aten::mm", Decimal("0.3")))
        self.assertEqual(len({e["args"]["External id"] for e in (operator, call, kernel)}), 1)
        steps = [e["name"] for e in trace.events if e["name"].startswith("ProfilerStep")]
        self.assertEqual(steps, ["ProfilerStep#7"])

    def test_each_rank_gets_a_file_and_none_is_written_if_one_exists(self):
        traces = self.sample("steps"), self.sample("other-host")
        self.warpscope("export", *traces, "--to", "kineto", "-o", "job/")
        # The process that has no rank comes after the one that has.
        for rank, kernels in (1, 2), (2, 24):
            trace = Kineto(self.folder / "job" / f"rank-{rank}.pt.trace.json")
            self.assertEqual(len(trace.spans("kernel")), kernels)
            self.assertEqual(re.search(r'"rank":\s+(\d+)', trace.text)[1], str(rank))
            self.assertEqual(list(trace.document)[-1], "traceEvents")
        (self.folder / "a.rank-2.json").write_text("precious")
        done = self.warpscope("export", *traces, "--to", "kineto", "-o", "a.json", status=2)
        self.assertIn("a.rank-2.json", done.stderr)
        self.assertEqual([path.name for path in self.folder.glob("a.*")], ["a.rank-2.json"])

    def test_names_and_warnings_survive_and_a_large_file_can_be_compressed(self):
        trace = self.export(self.sample("hostile"))
        self.assertEqual([e["name"] for e in trace.spans("kernel")], HOSTILE_NAMES)
        self.assertIn("cut short", str([e for e in trace.events if e.get("cat") == "warning"]))
        self.assertEqual(self.export(self.sample("empty")).spans("kernel"), [])
        large = self.export(self.sample("many"), "a.pt.trace.json.gz")
        self.assertEqual(len(large.spans("kernel")), 40_001)


class Operators(FakeCase):
    def test_without_the_hook_operators_come_from_native_frames(self):
        (self.folder / "model.cpp").write_text(NATIVE_OPERATORS)
        recorded = self.record(self.compile("c++", "model.cpp", "-std=c++17", "-O0", "-g"))
        self.warpscope("export", recorded, "-o", "a.pt.trace.json")
        trace = Kineto(self.folder / "a.pt.trace.json")
        node = "autograd::engine::evaluate_function: MmBackward0"
        self.assertEqual(
            [e["name"] for e in trace.spans("cpu_op")],
            ["aten::mm", "aten::mm", "aten::relu", node, "aten::mm", "aten::mm"],
        )
        calls = {e["args"]["correlation"]: e for e in trace.spans("cuda_driver", "cuda_runtime")}
        self.assertEqual(
            [trace.around(calls[k["args"]["correlation"]]) for k in trace.spans("kernel")],
            [["aten::mm"]] * 4 + [["aten::relu"]] + [[node, "aten::mm"]] * 4 + [[]],
        )

    def test_the_hooks_operators_are_laid_out_as_torch_profilers_are(self):
        python = python_with_torch(self)
        self.env["XDG_CACHE_HOME"] = str(BUILD / "tests" / "cache")
        model = SOURCE / "tests" / "stacks" / "programs" / "model.py"
        recorded = self.record("--torch", python, model, timeout=300)
        self.warpscope("export", recorded, "-o", "ours.pt.trace.json")
        ours = Kineto(self.folder / "ours.pt.trace.json")

        # Each of three steps calls it forward and backward, in two layers and once after them.
        operators = [e for e in ours.spans("cpu_op") if e["name"] == "demo::twice"]
        shapes = Counter(str(e["args"]["Input Dims"] + e["args"]["Input type"]) for e in operators)
        self.assertEqual(shapes, {"[[4, 8], 'float']": 12, "[[8, 4], 'c10::Half']": 6})
        kernels = Counter(kernel["args"]["External id"] for kernel in ours.spans("kernel"))
        self.assertEqual(kernels, {e["args"]["External id"]: 2 for e in operators})
        launches = [e for e in ours.spans("cuda_driver", "cuda_runtime") if "Launch" in e["name"]]
        self.assertEqual({ours.around(call)[-1] for call in launches}, {"demo::twice"})

        self.execute(python, "-c", TORCH_PROFILE)
        theirs = Kineto(self.folder / "theirs.json")
        self.assertEqual(ours.document["schemaVersion"], theirs.document["schemaVersion"])
        self.assertEqual(set(ours.document) - set(theirs.document), {"distributedInfo", "writer"})
        real = next(e for e in theirs.spans("cpu_op") if e["name"] == "aten::neg")
        self.assertEqual(set(operators[0]), set(real))
        for key in "Input Dims", "Input type":
            self.assertEqual(operators[0]["args"][key], real["args"][key])
        for key in "name", "pid", "tid":
            self.assertEqual(ours.spans("Trace")[0][key], theirs.spans("Trace")[0][key])
