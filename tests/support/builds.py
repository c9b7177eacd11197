"""Profiles and symbols of small made-up programs, for tests that edit them."""

from collections import namedtuple

from profiles import Frame, Image, Symbol, counters, guid_of, records_of, write_symbols

# One line of a function. None stands for a comment, and a size of 0 for a call that allocates nothing.
Line = namedtuple("Line", "callee size column", defaults=(0, 3))
Function = namedtuple("Function", "name lines start file linkage", defaults=(10, "/src/app.cpp", ""))


def write_build(path, functions, names=True, calls=True):
    symbols, observations = {}, []
    for function in functions:
        guid = guid_of(function.linkage or function.name)
        code = [(offset, line) for offset, line in enumerate(function.lines, 1) if line]
        symbols[guid] = Symbol(function.name, function.file, function.start,
                               [(0, 0), *((offset, line.column) for offset, line in code)],
                               [(offset, line.column, guid_of(line.callee)) for offset, line in code if calls])
        observations += [((Frame(guid, offset, line.column),), counters(line.size))
                         for offset, line in code if line.size]
    if names:
        write_symbols(path.with_suffix(".symbols.json"), symbols)
    return Image(records_of(observations)).write(path)
