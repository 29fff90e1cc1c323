"""`h5bind enable` and `disable`, each time in a new environment."""

from pathlib import Path

import pytest
from support.command import error_of
from support.environments import PACKAGE, Environment

HOOK = "h5bind-replaces-h5py.pth"

# Stands for a package that imports h5py itself. It says which library read the file.
READER = """
def library():
    import h5py
    with h5py.File.in_memory() as file:
        assert file.create_dataset("x", data=[1, 2])[1] == 2
        return type(file.id).__module__.partition(".")[0]
"""
WHICH = "import reader; print(reader.library())"

# This process never imports h5py, so no other can have inherited it.
EVERYWHERE = f"""
import json, os, subprocess, sys
import distributed, joblib, reader
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

def kernel():
    manager = KernelManager(ip="127.0.0.1", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    manager.start_kernel()
    try:
        client, messages = manager.client(), []
        client.start_channels()
        client.wait_for_ready(120)
        client.execute_interactive({WHICH!r}, output_hook=messages.append, timeout=120)
        return "".join(message["content"].get("text", "") for message in messages).strip()
    finally:
        manager.shutdown_kernel(now=True)

def dask():
    loopback = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0")
    loopback.update(worker_dashboard_address="127.0.0.1:0", scheduler_kwargs=dict(dashboard=False))
    with distributed.LocalCluster(n_workers=1, processes=True, **loopback) as cluster:
        with distributed.Client(cluster) as client:
            return client.submit(reader.library).result()

def output(*words):
    return subprocess.check_output([sys.executable, *words], text=True, env={{}}).split()[0]

found = dict(
    kernel=kernel(),
    dask=dask(),
    joblib=joblib.Parallel(n_jobs=2)([joblib.delayed(reader.library)()])[0],
    pytest=output("-m", "pytest", "-qs", "test_it.py"),
    subprocess=output("-I", "-c", {WHICH!r}),
)
assert "h5py" not in sys.modules
print(json.dumps(found))
"""


def new_environment(folder, *distributions):
    environment = Environment(folder, *distributions)
    (environment.site / "reader.py").write_text(READER)
    return environment


@pytest.fixture
def environment(tmp_path):
    """One with h5bind and without h5py."""
    environment = new_environment(tmp_path / "env", "numpy")
    environment.link_h5bind()
    return environment


def facts(environment, **settings):
    found = environment.h5bind("info", "--json", **settings).json
    return found["import h5py"], found["switch"], found.get("switch file")


def test_from_installing_to_uninstalling(tmp_path):
    tools = ["distributed", "ipykernel", "joblib", "jupyter_client", "pip", "pytest"]
    # pip check would miss h5py, since hdf5plugin requires it.
    it = new_environment(tmp_path / "env", "chardet", "hdf5plugin", *tools)
    (it.folder / "test_it.py").write_text(f"def test_it():\n    {WHICH}\n")
    it.install_h5bind()
    assert it.python(WHICH) == (0, "h5py\n", "")

    assert it.run("h5bind", "enable").status == 0
    result = it.python(EVERYWHERE)
    assert result.status == 0, result.err
    places = ["kernel", "dask", "joblib", "pytest", "subprocess"]
    assert result.json == dict.fromkeys(places, "h5bind")
    assert it.python(WHICH, H5BIND_REPLACE_H5PY="0") == (0, "h5py\n", "")
    assert it.pip("check") == (0, "No broken requirements found.\n", "")

    assert it.pip("uninstall", "--yes", "h5bind").status == 0
    assert (it.site / HOOK).exists() and it.python(WHICH) == (0, "h5py\n", "")
    (it.folder / "h5bind").mkdir()  # which Python takes for a namespace package
    assert it.python(WHICH) == (0, "h5py\n", "")


def test_info_follows_enable_and_disable(tmp_path):
    it = new_environment(tmp_path / "env", "h5py")
    it.link_h5bind()
    before, hook = set(it.site.iterdir()), it.site / HOOK
    assert "already off" in it.h5bind("disable").out
    enabling = it.h5bind("enable")
    assert str(hook) in enabling.out and enabling.err == ""
    assert "unset it" in it.h5bind("enable", H5BIND_REPLACE_H5PY="0").err
    assert set(it.site.iterdir()) == {*before, hook}
    assert facts(it) == ("h5bind", "on", str(hook))
    assert facts(it, H5BIND_REPLACE_H5PY="0") == ("h5py", "skipped", str(hook))
    assert it.h5bind("disable").status == 0
    assert (facts(it), set(it.site.iterdir())) == (("h5py", "off", None), before)
    assert it.python(WHICH).out == "h5py\n"


def test_enable_says_so_if_h5bind_is_only_on_pythonpath(tmp_path):
    it = new_environment(tmp_path / "env", "numpy")
    result = it.h5bind("enable", PYTHONPATH=str(PACKAGE.parent))
    assert result.status == 0 and "h5bind is not installed in this environment" in result.err


def test_the_hook_imports_nothing_until_h5py_is_imported_and_needs_no_h5py(environment):
    modules = "import sys; print(sorted(sys.modules))"
    (environment.site / "other.pth").write_text("#")  # Python imports a codec to read any such file
    before = environment.python(modules)
    assert facts(environment) == (None, "off", None)
    environment.h5bind("enable")
    assert environment.python(modules) == before
    program = """
        import importlib.util, sys
        assert [type(it).__module__ for it in sys.meta_path].count("h5bind_hook") == 1
        assert importlib.util.find_spec("h5py") and "h5bind" not in sys.modules
        from h5py._hl.files import File
        import h5bind, h5py
        h5bind.replace_h5py()
        assert importlib.reload(h5py).File is File is h5bind.File
        print(h5py.__name__, h5py.__version__, importlib.util.find_spec("h5py.defs"))
    """
    assert environment.python(program) == (0, "h5py 3.16.0 None\n", "")


@pytest.mark.parametrize("way", ["enable", "run"])
def test_threads_may_import_h5py_at_once(environment, way):
    program = """
from concurrent.futures import ThreadPoolExecutor
import time
def late(seconds):
    time.sleep(seconds)
    import h5py
    return h5py.File
print(len(set(ThreadPoolExecutor(8).map(late, [n / 100 for n in range(8)]))))
"""
    if way == "enable":
        environment.h5bind("enable")
        assert environment.python(program) == (0, "1\n", "")
    else:
        assert environment.h5bind("run", "python", "-c", program) == (0, "1\n", "")


def test_an_environment_that_cannot_be_written(environment):
    program = """
        import os, sys
        from h5bind._cli import disable, enable
        disable.switch.own_hook()  # it imports what another user may be unable to read
        if os.getuid() == 0:
            os.setuid(65534)
        sys.exit(globals()[sys.argv[1]].run(None))
    """
    hook = environment.site / HOOK
    environment.h5bind("enable")
    environment.site.chmod(0o555)
    try:
        enabling, disabling = (environment.python(program, it) for it in ("enable", "disable"))
    finally:
        environment.site.chmod(0o755)
    assert error_of(enabling).startswith(f"cannot write {hook}: Permission denied. Use a virtual")
    assert error_of(disabling).startswith(f"cannot remove {hook}: Permission denied.")
    assert hook.exists()


def test_an_installation_for_one_user_has_a_hook_of_its_own(environment):
    settings = environment.folder / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("packages = false", "packages = true"))
    user = Path(environment.python("import site; print(site.USER_SITE)").out.strip())
    assert user.is_relative_to(environment.folder)
    user.mkdir(parents=True)
    for link in environment.site.glob("h5bind*"):
        link.rename(user / link.name)
    assert environment.h5bind("enable").status == 0
    assert (user / HOOK).exists() and environment.python(WHICH).out == "h5bind\n"

    (user / HOOK).rename(environment.site / HOOK)
    assert error_of(environment.h5bind("disable")).startswith(f"{environment.site / HOOK} still")


def test_run_leaves_a_python_without_h5bind_its_h5py_and_says_so(environment, tmp_path):
    other = new_environment(tmp_path / "other", "h5py").folder / "bin" / "python"
    result = environment.h5bind("run", "env", other, "-c", WHICH)
    assert result[:2] == (0, "h5py\n") and f"{other} has no h5bind" in result.err
