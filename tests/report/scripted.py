"""Traces with chosen records, written by script_trace.cpp."""

import subprocess

from support.harness import BUILD, Case


def event(kind, name, start_ns, duration_ns):
    """A "kernel", "call" or "range"."""
    raw = name if isinstance(name, bytes) else name.encode()
    return f"{kind} {raw.hex()} {start_ns} {duration_ns}"


def process(events, pid=100, dropped=0, cut_short=False):
    loss = [f"drop {dropped}"] if dropped else []
    return "\n".join([f"process {pid}", *loss, *events, "cut" if cut_short else "end"])


def run(status=0, pid=100):
    return f"run {pid} {status}"


class ScriptedCase(Case):
    def write(self, *parts, name=None):
        path = self.folder / name if name else self.new_trace()
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            script = "\n".join(parts).encode()
            subprocess.run(
                [BUILD / "tests" / "script_trace"], input=script, stdout=file, check=True
            )
        return path
