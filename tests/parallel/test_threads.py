"""Progress bars appear only in interactive sessions."""

import sys
from io import StringIO
from types import SimpleNamespace

import pytest

from graph_accessor.parallel import threads


class TerminalStream(StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream_class", "ipython_shell", "has_progress_bar"),
    [
        pytest.param(StringIO, None, False, id="log"),
        pytest.param(StringIO, SimpleNamespace(), False, id="IPython script with log"),
        pytest.param(TerminalStream, None, True, id="terminal"),
        pytest.param(StringIO, SimpleNamespace(kernel=object()), True, id="notebook"),
    ],
)
def test_map_with_progress_writes_only_when_interactive(
    monkeypatch, stream_class, ipython_shell, has_progress_bar
):
    stream = stream_class()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: ipython_shell))
    monkeypatch.setattr(threads, "PROGRESS_DELAY_SECONDS", 0)

    assert threads.map_with_progress(abs, [-1, -2], "resample", 2) == [1, 2]

    if has_progress_bar:
        assert "resample:" in stream.getvalue()
    else:
        assert stream.getvalue() == ""
