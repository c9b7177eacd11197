"""A directory of random profiles, one for each night, and their models."""

import os
from random import Random

import model
from profiles import Image, write_symbols

DAY = 86_400


def at_time(path, time):
    os.utime(path, (time, time))
    return path


class Nights:
    """`models` has the oldest first, which is not the order of their names."""

    def __init__(self, seed, directory, count=4):
        self.random = random = Random(seed)
        self.guids = [random.getrandbits(64) for _ in range(9)]
        symbols = model.random_symbols(random, self.guids) if seed % 3 else None
        self.has_names, self.models, self.lacking = bool(symbols), {}, {}
        for night, number in enumerate(random.sample(range(5, 15), count)):
            name, schema = f"night-{number}", model.random_schema(random)
            records = model.random_records(random, random.sample(self.guids, 6), 30, schema, seed % 2 == 1)
            at_time(Image(records, (seed + night) % 5, schema).write(directory / f"{name}.memprofdata"), night * DAY)
            if symbols:
                write_symbols(directory / f"{name}.symbols.json", symbols)
            self.models[name] = model.Model(records, symbols)
            self.lacking[name] = model.lacking_metrics(schema)

    def lenses(self, count=5):
        """Without names, a pattern that spells a word is refused."""
        lenses = [{}] + [model.random_lens(self.random, self.guids) for _ in range(count)]
        return [{key: value for key, value in lens.items()
                 if self.has_names or key not in ("focus", "ignore") or value.startswith("0x")} for lens in lenses]

    def with_nulls(self, name, figures):
        return {**figures, **dict.fromkeys(self.lacking[name])}
