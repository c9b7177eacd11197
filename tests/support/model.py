"""What the questions about a profile mean, computed in the plainest way, and random profiles to ask them of."""

import math
import re
import struct
from collections import defaultdict, namedtuple

from profiles import FULL, HOT_COLD, MAX, Frame, Record, Symbol, hexed, inline_chain, records_of

SYSTEM = ("/usr/include/", "/usr/lib/")
NEED_FULL_SCHEMA = ("access_count", "untouched_size")
NEED_RECORDING = ("peak_size", "live_size", "live_count")
# What one observation of a class adds to each metric.
METRICS = {"total_size": lambda info, kind, lens: info["total_size"],
           "alloc_count": lambda info, kind, lens: info["alloc_count"],
           "cold_size": lambda info, kind, lens: info["total_size"] if kind == "cold" else 0,
           "byte_seconds": lambda info, kind, lens: info.get("byte_seconds", byte_seconds(info)),
           "temporary_count": lambda info, kind, lens: temporary_count(info, lens.get("temporary_lifetime", 0.001)),
           "access_count": lambda info, kind, lens: info.get("total_access_count", 0),
           "untouched_size": lambda info, kind, lens: info["total_size"] * (info.get("total_access_count") == 0),
           **{name: lambda info, kind, lens, name=name: info.get(name, 0) for name in NEED_RECORDING}}
FIGURES = ("contexts", "cold_contexts", *METRICS)
# `visible` are the frames that are left after hiding, and `types` the class of each of the `observations`.
Context = namedtuple("Context", "stack visible observations types type figures")


def lacking_metrics(schema):
    return NEED_RECORDING + (() if "total_access_count" in schema else NEED_FULL_SCHEMA)


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def mean(total, count):
    return single(single(total) / single(count)) if count else float("inf") if total else float("nan")


def temperature(info):
    """Accesses per byte and second, and milliseconds."""
    return (single(mean(info["total_lifetime_access_density"], info["alloc_count"]) / 100),
            mean(info["total_lifetime"], info["alloc_count"]))


def temporary_count(info, lifetime):
    """A recording has counted those under 1 ms, which bounds the estimate for another lifetime."""
    estimate = info["alloc_count"] * (temperature(info)[1] < single(lifetime * 1000))
    counted = info.get("temporary_count", estimate)
    return counted if lifetime == 0.001 else min(estimate, counted) if lifetime < 0.001 else max(estimate, counted)


def byte_seconds(info):
    """The estimate as the API page states it."""
    count, size, life = (float(info[name]) for name in ("alloc_count", "total_size", "total_lifetime"))
    estimate = size * life / count if count else 0
    least, most, longest = (info.get(name, 0) for name in ("min_size", "max_size", "max_lifetime"))
    if count >= 4 and 0 < 8 * least <= most and longest:
        doubles = any((least - extra) << steps == most - extra for extra in (0, 1) for steps in range(33))
        slack, containers = 16 if doubles else 2.5, size / (2 * most)
        if all(containers / slack <= other <= containers * slack
               for other in (count / (math.log2(most / least) + 1), life / longest)):
            estimate = max(estimate, min(most * life, size * longest / 2))
    return min(int(estimate / 1000 + 0.5), MAX)


def is_within_bounds(observations, lens):
    counted = [info for info in observations if info["alloc_count"]]

    def mean_of(value):
        return sum(value(info) * info["alloc_count"] for info in counted) / sum(info["alloc_count"] for info in counted)

    means = {"size": lambda: mean_of(lambda info: info["total_size"] / info["alloc_count"]),
             "lifetime": lambda: mean_of(lambda info: temperature(info)[1]) / 1000,
             "density": lambda: mean_of(lambda info: temperature(info)[0])}
    return all(counted and sign * means[name[4:]]() >= sign * bound for name, bound in lens.items()
               for prefix, sign in (("min_", 1), ("max_", -1)) if name.startswith(prefix))


def saturated(numbers):
    return min(sum(numbers), MAX)


def totals(contexts):
    return {name: saturated(context.figures[i] for context in contexts) for i, name in enumerate(FIGURES)}


def merged(observations):
    def fold(name):
        values = [info[name] for info in observations]
        if name.startswith("total_") or name == "alloc_count":
            return saturated(values)
        if name.startswith(("min_", "max_", "access_histogram")):
            return min(values) if name.startswith("min_") else max(values)
        return values[0] if len(values) == 1 else None
    return {name: fold(name) for name in observations[0] if name != "access_histogram"}


def observations_by_stack(records):
    """Only the entries of a stack's owner count, and of those one for each time that it is in the inline chain."""
    listed = defaultdict(lambda: defaultdict(list))
    for guid, record in records.items():
        for stack, info in record.allocs:
            listed[stack][guid].append(info)
    result = {}
    for stack, by_record in listed.items():
        chain = [frame.guid for frame in inline_chain(stack)]
        owner = next((guid for guid in chain if guid in by_record), min(by_record))
        copies = max(chain.count(owner), 1)
        result[stack] = by_record[owner][::copies if len(by_record[owner]) % copies == 0 else 1]
    return result


class Model:
    def __init__(self, records, symbols=None):
        self.records, self.symbols = records, symbols
        self.observations = observations_by_stack(records)
        self.frames = {frame for record in records.values() for stack, _ in (*record.allocs, *record.calls)
                       for frame in stack}
        self.guids = {frame.guid for frame in self.frames}

    def file_of(self, guid):
        return (self.symbols[guid].file or None) if guid in (self.symbols or {}) else None

    def line_of(self, frame):
        line = (self.symbols[frame.guid].line + frame.line_offset) % 2**32 if self.file_of(frame.guid) else 0
        return line if 0 < line < 2**31 else None

    def label_of(self, guid):
        return self.symbols[guid].name if guid in (self.symbols or {}) else hexed(guid)

    def place_of(self, by):
        return {"function": lambda frame: (hexed(frame.guid), None), "file": lambda frame: self.file_of(frame.guid),
                "line": lambda frame: (hexed(frame.guid), frame.line_offset)}[by]

    def frame_json(self, frame):
        members = {**frame._asdict(), "guid": hexed(frame.guid)}
        if self.symbols is not None:
            name = self.symbols[frame.guid].name if frame.guid in self.symbols else None
            members.update(name=name and f"{name}()", short_name=name, file=self.file_of(frame.guid),
                           line=self.line_of(frame))
        return members

    def _matching(self, pattern):
        def texts(guid):
            symbol = (self.symbols or {}).get(guid)
            names = [symbol.name, f"{symbol.name}()", symbol.file] if symbol else []
            return names + [hexed(guid)] * (not names or bool(re.search(r"\d", pattern)))
        return {guid for guid in self.guids if pattern and any(re.search(pattern, text) for text in texts(guid))}

    def hidden(self, lens, named=()):
        """The `named` functions never are."""
        hidden = self._matching(lens.get("hide"))
        if lens.get("system") != "show":
            hidden |= {guid for guid in self.guids if (self.file_of(guid) or "").startswith(SYSTEM)}
        return hidden - set(named)

    def contexts(self, lens, named=()):
        """Those that the request's filters and thresholds keep."""
        focus, ignore = (self._matching(lens.get(name)) for name in ("focus", "ignore"))
        hidden = self.hidden(lens, named)
        kept = []
        for stack, observations in self.observations.items():
            types = [classify(info, lens) for info in observations]
            kind = types[0] if len(set(types)) == 1 else "mixed" if "cold" in types else "notcold"
            guids = {frame.guid for frame in stack}
            if lens.get("type", kind) != kind or guids & ignore or ("focus" in lens and not guids & focus):
                continue
            if not is_within_bounds(observations, lens):
                continue
            figures = (1, int(kind == "cold"),
                       *(saturated(measure(*pair, lens) for pair in zip(observations, types))
                         for measure in METRICS.values()))
            visible = tuple(frame for frame in stack if frame.guid not in hidden) or stack[:1]
            kept.append(Context(stack, visible, observations, types, kind, figures))
        return kept


def blocked_by(info, lens):
    density, lifetime = temperature(info)
    return ([] if lifetime >= single(lens.get("cold_lifetime", 200) * 1000) else ["lifetime"]) + \
        ([] if density < single(lens.get("cold_density", 0.05)) else ["density"])


def classify(info, lens):
    if not blocked_by(info, lens):
        return "cold"
    return "hot" if "hot_density" in lens and temperature(info)[0] > single(lens["hot_density"]) else "notcold"


def self_and_total(contexts, place_of, is_wanted=lambda frame: True):
    own, through = defaultdict(list), defaultdict(list)
    for context in contexts:
        for place in {place_of(frame) for frame in context.visible if is_wanted(frame)}:
            through[place].append(context)
        if context.visible and is_wanted(context.visible[0]):
            own[place_of(context.visible[0])].append(context)
    return {place: {"self": totals(own[place]), "total": totals(through[place])} for place in through}


def disagreeing(contexts, place_of):
    """The places with an allocation, a stack up to its first visible frame, that is cold for only some callers."""
    classes = defaultdict(set)
    for context in (context for context in contexts if context.stack):
        site = context.stack[:context.stack.index(context.visible[0]) + 1]
        classes[tuple(frame._replace(inline=False) for frame in site)].add(context.type == "cold")
    return {place_of(site[-1]) for site, seen in classes.items() if len(seen) == 2}


def call_tree(contexts, invert):
    """For each path of GUIDs from the root, the contexts that go through it."""
    tree = defaultdict(list)
    for context in contexts:
        path = tuple(frame.guid for frame in context.visible)[::1 if invert else -1]
        for length in range(len(path) + 1):
            tree[path[:length]].append(context)
    return tree


def random_counters(random, schema, extreme):
    count = random.choice([1, 1, 2, 7, 1000])
    info = {name: random.randrange(1000) for name in schema}
    if "total_access_count" in info:
        info["total_access_count"] *= random.randrange(3)
    info.update(alloc_count=count, total_size=count * random.choice([1, 16, 64, 100, 5000, 2**24]),
                total_lifetime=count * random.choice([0, 3, 5000, 199_999, 200_000, 900_000, 900_000]),
                total_lifetime_access_density=count * random.choice([0, 0, 4, 5, 300, 200_000]))
    if extreme and random.random() < 0.15:
        info.update(random.choice([{"total_size": MAX - random.randrange(3)}, {"total_size": 2**63}, {"total_size": 0},
                                   {"alloc_count": 0}, {"alloc_count": 2**32 - 1}, {"total_lifetime": MAX},
                                   {"total_lifetime_access_density": MAX}]))
    return info


def random_records(random, guids, contexts, schema=HOT_COLD, extreme=False):
    """With recursion, inlining, repeated observations, empty stacks, and entries under unexpected functions."""
    def frame():
        return Frame(random.choice(guids), random.choice([0, 1, 1, 2, 2**32 - 3]), random.choice([1, 1, 9]),
                     random.random() < 0.3)

    stacks, observations = [()], []
    for _ in range(contexts):
        known = random.choice(stacks)
        stack = tuple(frame() for _ in range(random.randrange(4))) + known[random.randrange(len(known) + 1):]
        if stack and random.random() < 0.05:
            stacks.append((stack[0]._replace(inline=not stack[0].inline), *stack[1:]))
            observations.append((stacks[-1], random_counters(random, schema, extreme)))
        stacks.append(stack)
        observations += [(stack, random_counters(random, schema, extreme))] * random.choice([1, 1, 1, 2])
    records = records_of(observations)
    for _ in range(6):
        record = records.setdefault(random.choice(guids), Record([], []))
        record.calls.append(((frame(),), (random.choice(guids),)))
        stray = random.choice([random.choice(stacks), (frame(), frame(), frame())])
        record.allocs.append((stray, random_counters(random, schema, extreme)))
    return records


def random_schema(random):
    return random.choice([HOT_COLD, FULL, tuple(random.sample(FULL, len(FULL)))])


def random_symbols(random, guids):
    """Some functions stay unknown, some have no file, and some lack positions that their frames have."""
    files = ["/src/app.cpp", "/src/app.cpp", "/src/lib/pool.cpp", "/usr/include/c++/vector", "/usr/lib/gcc/new.h", ""]
    return {guid: Symbol(f"fn_{i}", files[i % len(files)], random.randint(1, 4),
                         random.choice([(), (), ((0, 1), (1, 1), (1, 9), (2, 1))]))
            for i, guid in enumerate(guids[1:])}


def random_lens(random, guids):
    def pattern():
        return random.choice([hexed(random.choice(guids)), "[0-3]$", r"fn_[14]\(", "^fn_2$", r"lib/.*\.cpp", "."])

    choices = {"type": random.choice(["cold", "notcold", "hot", "mixed"]), "focus": pattern(), "ignore": pattern(),
               "hide": pattern(), "system": random.choice(["show", "hide"]), "hot_density": random.choice([0, 1000]),
               "cold_lifetime": random.choice([0, 0.003, 5, 900]), "cold_density": random.choice([0, 0.04, 3.5]),
               "temporary_lifetime": random.choice([0, 0.003, 6])}
    # No mean lies so near a bound that rounding would decide.
    bounds = {"min_size": 20.123, "max_size": 5000.123, "min_lifetime": 1.123, "max_lifetime": 300.123,
              "min_density": 0.0123, "max_density": 5.123}
    chosen = {name: value for name, value in choices.items() if random.random() < (0.5 if name == "hide" else 0.25)}
    return {**chosen, **{name: value for name, value in bounds.items() if random.random() < 0.07}}
