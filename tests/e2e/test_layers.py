"""scripts/check-includes, which keeps includes pointing one way."""

import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize("source, header, words", [
    ("core/query/a.cpp", "core/base/b.h", ""),
    ("server/cli/a.h", "config/b.h", ""),
    ("core/base/a.h", "core/model/b.h", "core/base/a.h:1: core/base may not include core/model/b.h"),
    ("core/write/a.cpp", "proto-json/answers/b.h", "may not include"),
    ("proto-json/request/a.cpp", "config/b.h", "may not include"),
    ("server/api/a.cpp", "server/cli/b.h", "may not include"),
    ("server/http/a.cpp", "core/index/b.h", "may not include"),
    ("core/new/a.cpp", "core/base/b.h", "core/new has no place"),
    ("core/base/a.cpp", "../model/b.h", "../model has no place"),
])
def test_includes_point_down(tmp_path, source, header, words):
    for directory in ("core", "proto-json", "config", "server"):
        (tmp_path / directory).mkdir()
    (tmp_path / source).parent.mkdir()
    (tmp_path / source).write_text(f'#include "{header}"\n')
    done = subprocess.run([ROOT / "scripts/check-includes", tmp_path], capture_output=True, text=True)
    assert done.returncode == bool(words) and words in done.stdout, done
