import matplotlib.pyplot as plt
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


@pytest.fixture
def new_shell(tmp_path, monkeypatch):
    """In this process, which saves starting a kernel. nbval runs the labs in kernels."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABUTILS_HOME", str(tmp_path))
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    with plt.rc_context():
        yield InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    InteractiveShell.clear_instance()
