import pytest


@pytest.fixture
def recorder(tmp_path):
    from recorder import Recorder  # The path to tests/support is set after this file is read.
    return Recorder(tmp_path)
