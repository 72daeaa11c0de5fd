"""Counts and samples the rows of Parquet and Arrow files, with pyarrow.

usage: read_tables.py count|sample SHARE PLACES SCAN_BYTES JOB SCRATCH ANSWERS OUTPUT

src/dataset/reader_process.hpp describes the last four. `sample` takes SHARE of each file's rows
from up to PLACES row groups, and reads up to SCAN_BYTES of each to spread them over it.
"""

from __future__ import annotations

import io
import json
import math
import os
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from pyarrow.types import is_temporal
except ImportError:
    sys.exit(64)

MAX_MEMORY_BYTES = 4 << 30
MAX_OUTPUT_BYTES = 96 << 20  # of one file
MAX_ROWS = 10**13
REQUEST_BYTES = 1 << 20
BATCH_BYTES = 4 << 20
REMOTE_STREAM_BYTES = 16 << 20
STREAM_SECONDS = 2
CHAT_COLUMNS = {"messages", "conversations", "conversation", "chosen"}


class Link:
    def __init__(self, scratch: str, answers: str) -> None:
        self.scratch = os.open(scratch, os.O_RDONLY)
        self.answers = os.open(answers, os.O_RDONLY)

    def ask(self, line: str) -> int:
        print(line, flush=True)
        answer = os.read(self.answers, 8)
        if not answer:
            os._exit(1)  # advisor has gone
        return int.from_bytes(answer, sys.byteorder)


class Remote(io.RawIOBase):
    """A file that only advisor can read."""

    def __init__(self, link: Link, size: int) -> None:
        self.link, self.size, self.position = link, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = (0, self.position, self.size)[whence] + offset
        return self.position

    def readinto(self, room: Any) -> int:
        count = self.link.ask(f"read {self.position} {len(room)}")
        self.position += count
        return os.preadv(self.link.scratch, [memoryview(room)[:count]], 0)


class Group:
    """A row group of Parquet, or a record batch of Arrow."""

    def __init__(self, rows: int, size: int, batches: Callable[[int], Iterator[Any]]) -> None:
        self.rows, self.size, self.batches = rows, size, batches


def parquet_groups(source: Any) -> list[Group]:
    file = pq.ParquetFile(source, buffer_size=REQUEST_BYTES, pre_buffer=False)

    def group(index: int) -> Group:
        footer = file.metadata.row_group(index)
        return Group(
            footer.num_rows,
            footer.total_byte_size,
            lambda rows: file.iter_batches(rows, row_groups=[index], use_threads=False),
        )

    groups = [group(index) for index in range(file.num_row_groups)]
    if sum(each.rows for each in groups) != file.metadata.num_rows:
        raise ValueError("the footer's counts of rows disagree")
    return groups


def arrow_groups(source: Any, size: int, is_remote: bool) -> tuple[list[Group], float]:
    """With the share of the file that they cover, since a stream has no footer."""
    has_footer = source.read(6) == b"ARROW1"
    source.seek(8 if has_footer else 0)  # a stream follows that mark
    groups, end = [], time.monotonic() + STREAM_SECONDS
    for batch in pa.ipc.open_stream(source):

        def batches(rows: int, batch: Any = batch) -> Iterator[Any]:
            return (batch.slice(start, rows) for start in range(0, batch.num_rows, rows))

        groups.append(Group(batch.num_rows, batch.nbytes, batches))
        is_far = source.tell() > REMOTE_STREAM_BYTES if is_remote else time.monotonic() > end
        if is_far and source.tell() < 0.99 * size:
            return groups, source.tell() / size
    return groups, 1


def groups_in(path: str, size: int, link: Link) -> tuple[str, list[Group], float]:
    source = (
        pa.memory_map(path) if path else io.BufferedReader(Remote(link, size), REQUEST_BYTES // 16)
    )
    head = source.read(32)
    source.seek(0)
    if head.startswith(b"version https://git-lfs"):
        raise ValueError("it is only a pointer of Git LFS; run git lfs pull")
    if head.startswith(b"PAR1"):
        return "parquet", parquet_groups(source), 1
    return ("arrow", *arrow_groups(source, size, not path))


def spread_rows(group: Group, wanted: int, scan_bytes: float) -> Iterator[tuple[int, Any]]:
    row_bytes = max(group.size / group.rows, 1)
    reach = min(group.rows, max(wanted, int(scan_bytes / row_bytes)))
    offset = random.random()
    picks = [int((index + offset) * reach / wanted) for index in range(wanted)][::-1]
    start = 0
    # Repeated values take little room in a file, so a batch also has a limit in rows.
    for batch in group.batches(max(1, min(int(BATCH_BYTES / row_bytes), 256))):
        batch.validate()
        here = []
        while picks and picks[-1] < start + batch.num_rows:
            here.append(picks.pop() - start)
        if here:
            # Python's times cannot hold nanoseconds, and no sample needs them.
            columns = [i for i, kind in enumerate(batch.schema.types) if not is_temporal(kind)]
            rows = batch.select(columns).take(here).to_pylist()
            yield from ((start + here[i], row) for i, row in enumerate(rows))
        start += batch.num_rows
        if not picks:
            return


def cells_in(value: Any, column: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for item in [value["bytes"]] if value.get("bytes") else value.values():
            yield from cells_in(item, column)
    elif isinstance(value, list):
        for item in value if value and not isinstance(value[0], (int, float)) else ():
            yield from cells_in(item, column)
    elif isinstance(value, bytes):
        yield column, value


def write_row(index: int, row: dict[str, Any], output: BinaryIO) -> None:
    """Three lines, and then its bytes: its index, its JSON without them, and their sizes."""
    blobs = [] if CHAT_COLUMNS & row.keys() else [c for k in row for c in cells_in(row[k], k)]
    plain = json.dumps(row, ensure_ascii=False, default=lambda value: type(value).__name__)
    sizes = json.dumps([{"column": key, "size": len(blob)} for key, blob in blobs])
    output.write(f"{index}\n{plain}\n{sizes if blobs else ''}\n".encode(errors="replace"))
    output.writelines(blob for _, blob in blobs)


def sample(groups: list[Group], share: float, places: int, scan_bytes: float, path: str) -> Any:
    """Groups are drawn in proportion to their rows, so that every row is as likely to be taken."""
    rows = sum(group.rows for group in groups)
    wanted = max(1, min(rows, round(share * rows)))
    counts = [group.rows * wanted / rows for group in groups]
    if wanted < rows and len(groups) > places:
        places, counts = min(places, wanted), [0.0] * len(groups)
        mark, passed = random.random() * rows / places, 0
        for index, group in enumerate(groups):
            passed += group.rows
            while mark < passed:
                counts[index] += wanted / places
                mark += rows / places
    pieces: list[float] = []
    owed, first_row = 0.5, 0
    with Path(path).open("wb") as output:
        for number, group in enumerate(groups):
            owed += counts[number]
            here = min(math.floor(owed), group.rows)
            owed -= math.floor(owed)
            start, taken = output.tell(), 0
            for index, row in spread_rows(group, here, scan_bytes) if here else ():
                write_row(first_row + index, row, output)
                taken += 1
                if output.tell() > MAX_OUTPUT_BYTES:
                    return [*pieces, (output.tell() - start) / taken]
            if taken < here:
                raise ValueError("it holds fewer rows than its footer claims")
            pieces += [(output.tell() - start) / taken] if taken else []
            first_row += group.rows
    return pieces


def main() -> None:
    task, share, places, scan_bytes, job, scratch, answers, output = sys.argv[1:]
    pa.set_memory_pool(pa.system_memory_pool())  # the others reserve far more than they use
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    if most == resource.RLIM_INFINITY or most > MAX_MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, most))
    random.seed(0)
    link = Link(scratch, answers)
    files = [os.fsdecode(entry).split(" ", 3) for entry in Path(job).read_bytes().split(b"\0")[:-1]]
    link.ask("ready")
    for size, _, _, path in files:
        reply: dict[str, Any]
        try:
            kind, groups, seen = groups_in(path, int(size), link)
            groups = [group for group in groups if group.rows]
            rows = sum(group.rows for group in groups) / seen
            if rows > MAX_ROWS or any(group.rows < 0 or group.size < 0 for group in groups):
                raise ValueError(f"it claims {rows:.0f} rows")
            unpacked = sum(group.size for group in groups) / seen
            reply = {"format": kind, "rows": rows, "unpacked": unpacked, "whole": seen == 1}
            if task == "sample" and groups:
                reply["row_bytes"] = sample(
                    groups, float(share) / seen, int(places), float(scan_bytes), output
                )
        except (pa.ArrowException, OSError, ValueError, MemoryError, OverflowError) as error:
            reply = {"fault": "damaged-file", "cause": str(error).partition("\n")[0][:200]}
        link.ask(json.dumps(reply))


if __name__ == "__main__":
    main()
