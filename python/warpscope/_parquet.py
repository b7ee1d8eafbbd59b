"""A trace as a Parquet dataset."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import ArgumentError

if TYPE_CHECKING:
    import pyarrow

# Readers disagree on how a folder's name says null.
NO_RANK = -1
_PROCESSES = "processes"
# Each open file holds back up to one group of rows.
_OPEN_FILES = 64
_ROWS_IN_A_GROUP = 32_768


def write(
    folder: Path,
    tables: Iterable[tuple[str, pyarrow.RecordBatchReader]],
    info: Mapping[str, Any],
    force: bool,
) -> None:
    """The folder appears whole, or not at all."""
    try:
        import pyarrow.dataset  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f"Parquet needs pyarrow 15 or later: pip install pyarrow ({error})"
        ) from error
    _check(folder, force)
    try:
        scratch = tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent)
    except OSError as error:
        raise ArgumentError(f"cannot write '{folder}': {error.strerror}") from error
    with scratch:
        fresh = Path(scratch.name, "dataset")
        for name, rows in tables:
            _write_table(rows, fresh / name)
        _write_table(_processes(info).to_reader(), fresh / _PROCESSES)
        _check(folder, force)
        if folder.exists():
            shutil.move(folder, Path(scratch.name, "replaced"))
        fresh.rename(folder)


def _check(folder: Path, force: bool) -> None:
    if not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not force:
        raise ArgumentError(f"'{folder}' exists. Choose another name, or pass force=True")
    ours = folder.is_dir() and all(
        file.suffix == ".parquet" and file.parent.name.startswith("rank=")
        for file in folder.rglob("*")
        if not file.is_dir()
    )
    if not ours:
        raise ArgumentError(f"'{folder}' holds more than a dataset, so it is not replaced")


def _write_table(rows: pyarrow.RecordBatchReader, folder: Path) -> None:
    import pyarrow.dataset

    rank = rows.schema.get_field_index("rank")
    batches = (
        pyarrow.RecordBatch.from_arrays(
            [c.fill_null(NO_RANK) if i == rank else c for i, c in enumerate(batch.columns)],
            schema=rows.schema,
        )
        for batch in rows
    )
    pyarrow.dataset.write_dataset(
        pyarrow.RecordBatchReader.from_batches(rows.schema, batches),
        folder,
        format="parquet",
        partitioning=["rank"],
        partitioning_flavor="hive",
        max_partitions=1 << 20,
        max_open_files=_OPEN_FILES,
        min_rows_per_group=_ROWS_IN_A_GROUP,
    )


def _processes(info: Mapping[str, Any]) -> pyarrow.Table:
    import pyarrow

    whole, text = pyarrow.int64(), pyarrow.string()
    schema = pyarrow.schema(
        {
            "process": whole,
            "pid": whole,
            "rank": whole,
            "host": text,
            "command": text,
            "complete": pyarrow.bool_(),
            "records": whole,
            "dropped": whole,
        }
    )
    rows = [
        {**process, "process": i, "command": shlex.join(process["command"])}
        for i, process in enumerate(info["processes"])
    ]
    return pyarrow.Table.from_pylist(rows, schema)
