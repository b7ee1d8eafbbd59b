"""The headers that other people's parsers match, and ways to read what the front ends print."""

import csv
import io
import re

NVPROF_SUMMARY = '"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"'
NVPROF_GPU_TRACE = (
    '"Start","Duration","Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z",'
    '"Registers Per Thread","Static SMem","Dynamic SMem","Size","Throughput","SrcMemType",'
    '"DstMemType","Device","Context","Stream","Name","Correlation_ID"'
)
NVPROF_METRICS = (
    '"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"'
)
NCU_DETAILS = (
    '"ID","Process ID","Process Name","Host Name","Kernel Name","Context","Stream","Block Size",'
    '"Grid Size","Device","CC","Section Name","Metric Name","Metric Unit","Metric Value"'
)
STATS = "Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns)"
NSYS = {
    "cuda_gpu_kern_sum": f"Time (%),Total Time (ns),Instances,{STATS},Name",
    "cuda_api_sum": f"Time (%),Total Time (ns),Num Calls,{STATS},Name",
    "cuda_gpu_mem_time_sum": f"Time (%),Total Time (ns),Count,{STATS},Operation",
    "cuda_gpu_mem_size_sum": (
        "Total (MB),Count,Avg (MB),Med (MB),Min (MB),Max (MB),StdDev (MB),Operation"
    ),
    "nvtx_sum": f"Time (%),Total Time (ns),Instances,{STATS},Style,Range",
}


def without_messages(text):
    return re.sub(r"(?m)^==.*\n", "", text)


def header(text):
    return without_messages(text).splitlines()[0]


def rows(text):
    return list(csv.DictReader(io.StringIO(without_messages(text)), strict=True))


def nvprof_calls(text):
    """The Calls column of the text summary, by name."""
    found = re.findall(r"(?m)% +\S+ +(\d+) +\S+ +\S+ +\S+  (.+)$", text)
    return {name: int(calls) for calls, name in found}


def ncu_launches(text):
    """For each launch of the text page: its first line, and each section's values by name."""
    launches = []
    for line in text.splitlines():
        if ", Context " in line:
            launches.append((line.strip(), sections := {}))
        elif line.startswith("    Section: "):
            values = sections[line.removeprefix("    Section: ")] = {}
            rules = 0
        elif line.startswith("    ---"):
            rules += 1
            name_end, unit_end = [rule.end() for rule in re.finditer("-+", line)][:2]
        elif launches and line and rules == 2:
            values[line[:name_end].strip()] = line[unit_end:].strip()
    return launches
