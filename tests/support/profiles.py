"""Writes indexed profiles and symbols files for tests. It shares nothing with the program's reader or writer."""

import ctypes
import hashlib
import json
import struct
from collections import namedtuple

FIELDS = """alloc_count:I total_access_count:Q min_access_count:Q max_access_count:Q total_size:Q min_size:I max_size:I
    alloc_timestamp:I dealloc_timestamp:I total_lifetime:Q min_lifetime:I max_lifetime:I alloc_cpu_id:I dealloc_cpu_id:I
    num_migrated_cpu:I num_lifetime_overlaps:I num_same_alloc_cpu:I num_same_dealloc_cpu:I data_type_id:Q
    total_access_density:Q min_access_density:I max_access_density:I total_lifetime_access_density:Q
    min_lifetime_access_density:I max_lifetime_access_density:I access_histogram_size:I access_histogram:Q"""
WIDTHS = dict(field.split(":") for field in FIELDS.split())
FULL = tuple(WIDTHS)
HOT_COLD = ("alloc_count", "total_size", "total_lifetime", "total_lifetime_access_density")
VERSIONS = range(5)
MAX = 2**64 - 1
HEAP_COUNTERS = "peak_size live_size live_count byte_seconds temporary_count growth_count growth_size flags".split()

Frame = namedtuple("Frame", "guid line_offset column inline", defaults=(0, 0, False))
# `allocs` are pairs of a stack and its counters, `calls` pairs of a stack and callees. A stack is a tuple of frames.
Record = namedtuple("Record", "allocs calls", defaults=((), ()))
Symbol = namedtuple("Symbol", "name file line positions calls", defaults=("", 0, (), ()))


def guid_of(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def hexed(number):
    return f"{number:#018x}"


def leb128(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 128:
            encoded.append(number & 127 | 128)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    return function(data, len(data))


def counters(size=8, count=1, lifetime=0, density=0):
    return dict(zip(HOT_COLD, (count, size, lifetime, density)))


def inline_chain(stack):
    return stack[:next((i + 1 for i, frame in enumerate(stack) if not frame.inline), len(stack))]


def records_of(observations):
    """Files each pair of a stack and counters as LLVM does: once for every frame of the inline chain."""
    records = {}
    for stack, info in observations:
        for frame in inline_chain(stack) or [Frame(1)]:
            records.setdefault(frame.guid, Record([], [])).allocs.append((stack, info))
    return records


def write_symbols(path, symbols):
    """`symbols` maps GUIDs to Symbols."""
    functions = [{"guid": hexed(guid), "symbol": symbol.name, "name": f"{symbol.name}()", "short_name": symbol.name,
                  "definitions": [{"file": symbol.file, "line": symbol.line}] if symbol.file else [],
                  "positions": [number for position in symbol.positions for number in position],
                  "calls": [[offset, column, "direct", hexed(callee)] for offset, column, callee in symbol.calls]}
                 for guid, symbol in symbols.items()]
    path.write_text(json.dumps({"format": "memprofd-symbols", "version": 1, "functions": functions}))
    return path


class Image:
    """The bytes of a profile, from a map of GUIDs to Records. `at` has the offset of each part, by name:

    "section", "summary", "schema", "frames", "radix", "binary ids";  ("offset of", PART) for a word of the header;
    (TABLE, "payload"), (TABLE, "buckets"), (TABLE, "item", KEY) and (TABLE, "data", KEY), where TABLE is "record",
    "frame" or "stack". `refs` and `frame_ids` say what a stack and a frame were last stored as.

    A `foreign` writer stores a stack again for each use, and every frame twice.
    """

    def __init__(self, records, version=4, schema=HOT_COLD, container=13, foreign=False, buckets=None,
                 summary=(0,) * 6):
        self.version, self.schema, self.foreign, self.buckets = version, schema, foreign, buckets
        self.bytes, self.at, self.refs, self.frame_ids = bytearray(), {}, {}, {}
        self._frames, self._stacks, self._radix, self._tails, self._uses = {}, {}, [], {}, 0
        if version >= 3:
            self._lay_out_radix(records)
        items = {guid: self._record(record) for guid, record in records.items()}
        self._container(container)
        self._section(items, summary)
        for word, name in ((48, "binary ids"), (64, "vtable names")):
            if word < self._header_bytes:
                self.put(word, self._mark(name))
                self._add("Q", 0)

    def add_recording(self, records, heap, rss=0):
        """Appends a recording section to V3 or V4. `heap` is the live size in each second. An observation's dict also
        has its HEAP_COUNTERS, and if it `has_series`, its own `sizes` in each second."""
        def words(*numbers):
            return struct.pack(f"<{len(numbers)}Q", *numbers)

        infos = list({id(info): info for record in records.values() for _, info in record.allocs}.values())
        rows = {id(info): row for row, info in enumerate(infos)}
        stride = 4 + struct.calcsize("<" + "".join(WIDTHS[name] for name in self.schema))
        entries = sorted((self.at["record", "data", guid] + 12 + i * stride, rows[id(info)])
                         for guid, record in records.items() for i, (_, info) in enumerate(record.allocs))
        series = [leb128(row, len(heap)) + b"".join(leb128(0, size) for size in info["sizes"])
                  for row, info in enumerate(infos) if info.get("has_series")]
        timeline = b"".join([leb128(10**9, len(heap)), *(leb128(size, rss) for size in heap), leb128(len(series)),
                             *series])
        run = words(0, 10**18, len(heap) * 10**9, 0, 1, max(heap), heap.index(max(heap)) * 10**9, rss, 1)
        body = b"".join([words(0, 1), run, words(len(infos)),
                         *(words(*(info.get(name, 0) for name in HEAP_COUNTERS)) for info in infos),
                         words(len(entries)), *(struct.pack("<QI", *entry) for entry in entries),
                         words(len(timeline)), timeline, words(1), leb128(0)])
        self.bytes += b"MPROFREC" + words(1, len(body), xxh3(body)) + body
        return self

    def write(self, path):
        path.write_bytes(self.bytes)
        return path

    def get(self, offset, width="Q"):
        return struct.unpack_from("<" + width, self.bytes, offset)[0]

    def put(self, offset, value, width="Q"):
        struct.pack_into("<" + width, self.bytes, offset, value)

    def _add(self, layout, *values):
        self.bytes += struct.pack("<" + layout, *values)

    def _mark(self, name):
        self.at[name] = len(self.bytes)
        if ("offset of", name) in self.at:
            self.put(self.at["offset of", name], len(self.bytes))
        return len(self.bytes)

    def _container(self, container):
        self._header_bytes = {8: 48, 9: 56, 10: 64, 11: 64, 12: 72, 13: 72}.get(container, 88)
        self._add("QQ", 0x8169666f72706cff, 1 << 62 | container)
        self.bytes += bytes(self._header_bytes - 16 + 16)  # The rest of the header, and an empty PGO summary.
        self.put(32, len(self.bytes))
        self._add("QQQ", 1, 0, 0)
        self.put(40, self._mark("section"))

    def _section(self, items, summary):
        record_table = ("record", "buckets")
        hashed = [record_table, *((table, part) for table in ("frame", "stack") for part in ("payload", "buckets"))]
        radix = ["radix", ("record", "payload"), record_table, "data access"]
        if self.version:
            self._add("Q", self.version)
        for part in (hashed[:3], hashed[:3], hashed, radix[:3], radix)[self.version]:
            self._mark(("offset of", part))
            self._add("Q", 0)
        if self.version == 4:
            self._mark("summary")
            self._add(f"I{len(summary)}Q", len(summary), *summary)
        self._mark("schema")
        self._add(f"{len(self.schema) + 1}Q", len(self.schema), *(FULL.index(name) + 1 for name in self.schema))
        frames = {key: struct.pack("<QIIB", *frame) for (frame, _), key in self._frames.items()}
        if self.version >= 3:
            self._mark("frames")
            self.bytes += b"".join(frames.values())
            self._mark("radix")
            self._add(f"{len(self._radix)}i", *reversed(self._radix))
        self._table("record", items)
        if self.version <= 2:
            self._table("frame", frames)
        if self.version == 2:
            self._table("stack", self._stacks)

    def _table(self, table, items):
        count = self.buckets or 1 << len(items).bit_length()
        buckets = [[] for _ in range(count)]
        for key in items:
            buckets[key % count].append(key)
        self._mark((table, "payload"))
        offsets = []
        for keys in buckets:
            offsets.append(len(self.bytes) if keys else 0)
            if keys:
                self._add("H", len(keys))
            for key in keys:
                self._mark((table, "item", key))
                words = (key, len(items[key]), key) if table == "stack" else (key, 8, len(items[key]), key)
                self._add(f"{len(words)}Q", *words)
                self._mark((table, "data", key))
                self.bytes += items[key]
        self.bytes += bytes(-len(self.bytes) % 8)
        self._mark((table, "buckets"))
        self._add(f"{count + 2}Q", count, len(items), *offsets)

    def _frame_id(self, frame):
        copy = self._uses % 2 if self.foreign else 0
        self.frame_ids[frame] = self._frames.setdefault((frame, copy), len(self._frames))
        return self.frame_ids[frame]

    def _lay_out_radix(self, records):
        """The array is built from its end. A stack jumps to the longest root end that is there already."""
        lengths = []
        for record in records.values():
            for stack, _ in (*record.allocs, *record.calls):
                self._uses += 1
                if self.foreign or stack not in self.refs:
                    self.refs[stack] = self._add_radix_stack([self._frame_id(frame) for frame in reversed(stack)])
                lengths.append(self.refs[stack])
        self.refs = {stack: len(self._radix) - 1 - slot for stack, slot in self.refs.items()}
        self._radix_refs = iter([len(self._radix) - 1 - slot for slot in lengths])

    def _add_radix_stack(self, ids_from_root):
        slot, shared = None, 0
        while shared < len(ids_from_root) and (slot, ids_from_root[shared]) in self._tails:
            slot, shared = self._tails[slot, ids_from_root[shared]], shared + 1
        if shared:
            self._radix.append(slot - len(self._radix))
        for frame_id in ids_from_root[shared:]:
            self._tails[slot, frame_id] = len(self._radix)
            slot = len(self._radix)
            self._radix.append(frame_id)
        self._radix.append(len(ids_from_root))
        return len(self._radix) - 1

    def _stack(self, stack):
        if self.version >= 3:
            return struct.pack("<I", next(self._radix_refs))
        self._uses += 1
        ids = struct.pack(f"<{len(stack)}Q", *map(self._frame_id, stack))
        if self.version < 2:
            return struct.pack("<Q", len(stack)) + ids
        if self.foreign or stack not in self.refs:
            self.refs[stack] = len(self._stacks)
            self._stacks[len(self._stacks)] = ids
        return struct.pack("<Q", self.refs[stack])

    def _record(self, record):
        layout = struct.Struct("<" + "".join(WIDTHS[name] for name in self.schema))
        parts = [struct.pack("<Q", len(record.allocs))]
        for stack, info in record.allocs:
            parts += [self._stack(stack), layout.pack(*(info.get(name, 0) for name in self.schema))]
        parts.append(struct.pack("<Q", len(record.calls)))
        for stack, callees in record.calls:
            parts.append(self._stack(stack))
            if self.version == 4:
                parts.append(struct.pack(f"<{len(callees) + 1}Q", len(callees), *callees))
        return b"".join(parts)


def expanding(contexts, depth):
    """A small V4 file whose contexts each have a leaf of their own over one shared stack of `depth` frames."""
    tail = (Frame(2),) * depth
    image = Image({1: Record([((Frame(1, i),), counters()) for i in range(contexts)], [(tail, ())])})
    # Laying out every long stack would take as long as expanding it, so each [1, leaf] becomes [n, leaf, jump] here.
    radix, payload = image.at["radix"], image.at["record", "payload"]
    words = []
    for i in range(contexts):
        words += [depth + 1, image.frame_ids[Frame(1, i)], -(3 * (contexts - i) - 1)]
        image.put(image.at["record", "data", 1] + 8 + 32 * i, 3 * i, "I")
    words += [depth, *[image.frame_ids[tail[0]]] * depth]
    image.put(image.at["record", "data", 1] + 16 + 32 * contexts, 3 * contexts, "I")
    growth = 4 * len(words) - (payload - radix)
    table = image.at["record", "buckets"]
    for word in (48, 64, image.at["offset of", ("record", "payload")], image.at["offset of", ("record", "buckets")],
                 table + 16 + 8):
        image.put(word, image.get(word) + growth)
    image.bytes[radix:payload] = struct.pack(f"<{len(words)}i", *words)
    image.at = {part: at + growth if at >= payload else at for part, at in image.at.items()}
    return image
