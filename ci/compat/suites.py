"""The suites, and how one is run on one library."""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parents[1] / "build" / "compat"
SECONDS_FOR_A_TEST = 180


@dataclass(frozen=True)
class Suite:
    """Tests that ship in a package's wheel."""

    package: str
    folder: str  # within the package
    target: str = "."  # within the folder
    keywords: str = ""
    allowed_share: float = 0.01  # of the tests that pass on h5py, how many may be listed

    @property
    def root(self) -> Path:
        """The folder that test names are relative to."""
        spec = importlib.util.find_spec(self.package)
        if spec is None or spec.origin is None:
            sys.exit(f"{self.package} is missing: pip install -r {HERE / 'requirements.txt'}")
        return Path(spec.origin).parent / self.folder


SUITES = {
    suite.package: suite
    for suite in [
        Suite("h5py", "tests", allowed_share=0.05),
        Suite("h5netcdf", "tests"),
        Suite("xarray", "tests", "backends", "h5netcdf"),
        Suite("dask", "array/tests", "test_array_core.py", "h5py or hdf5"),
        Suite("hdf5plugin", ".", "test.py"),
    ]
}


@dataclass
class Results:
    """Each test's outcome and, unless it passed, why; and what went wrong outside any test."""

    outcomes: dict[str, tuple[str, str]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)

    @property
    def passed(self) -> set[str]:
        """The names of the tests that passed."""
        return {name for name, (outcome, _) in self.outcomes.items() if outcome == "passed"}


def baseline(suite: Suite) -> set[str]:
    """Return the tests that pass on h5py, running them only if the environment has changed."""
    cache = OUTPUT / f"{suite.package}-baseline-{_fingerprint()}.json"
    if not cache.exists():
        results = run(suite, "h5py", [])
        if results.errors or not results.passed:
            problems = "; ".join(results.errors) or "no test passed"
            sys.exit(f"{suite.package} does not run on h5py: {problems}")
        cache.write_text(json.dumps(sorted(results.passed), indent=0))
    return set(json.loads(cache.read_text()))


def log_of(suite: Suite, library: str) -> Path:
    """Return the file that holds pytest's output from the last run."""
    return OUTPUT / f"{suite.package}-on-{library}.log"


def run(suite: Suite, library: str, prefixes: list[str]) -> Results:
    """Run the tests whose names start with a prefix, or all. A crash costs only its own test."""
    print(f"Running {suite.package}'s tests on {library}", flush=True)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    log = log_of(suite, library)
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        journal = Path(scratch, "journal")
        journal.touch()
        command = _command(suite, library, prefixes, journal)
        environment = _environment(suite, library)
        results = Results()
        while True:
            before = len(results.outcomes)
            status = subprocess.call(
                command, cwd=scratch, env=environment, stdout=output, stderr=output
            )
            results, finished = _read_journal(journal, suite)
            if finished or len(results.outcomes) == before:
                break
    if not finished or status not in (0, 1, 5):  # all passed, some failed, none selected
        results.errors.append(f"pytest ended with status {status}, see {log}")
    return results


def _command(suite: Suite, library: str, prefixes: list[str], journal: Path) -> list[str]:
    within = [prefix.partition("/")[2] for prefix in prefixes]
    paths = [suite.root / prefix.partition("::")[0] for prefix in within]
    if not (within and all(within) and all(path.exists() for path in paths)):
        paths = [suite.root / suite.target]
    return [
        *(sys.executable, "-m", "pytest", "-q", "-p", "recorder", "-k", suite.keywords),
        *("-o", f"faulthandler_timeout={SECONDS_FOR_A_TEST}"),
        *("-o", "faulthandler_exit_on_timeout=true"),
        *("-o", "asyncio_default_fixture_loop_scope=function"),
        "--continue-on-collection-errors",
        "--tb=short" if library == "h5bind" else "--tb=no",
        f"--basetemp={journal.parent / 'tmp'}",
        f"--journal={journal}",
        f"--library={library}",
        *(f"--prefix={prefix}" for prefix in within),
        *map(str, paths),
    ]


def _environment(suite: Suite, library: str) -> dict[str, str]:
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    folders = [str(HERE / "startup"), *(os.path.abspath(entry) for entry in inherited if entry)]
    # These hold for the pytest processes that some tests start, too.
    options = f"-c {os.devnull} --rootdir='{suite.root}' --confcutdir='{suite.root}'"
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(folders),
        "PYTEST_ADDOPTS": f"{options} -p no:cacheprovider --disable-warnings",
        "COMPAT_LIBRARY": library,
        "COMPAT_SUITE": suite.package,
    }


def _read_journal(journal: Path, suite: Suite) -> tuple[Results, bool]:
    results = Results()
    finished = False
    for line in journal.read_text().splitlines():
        name, outcome, detail = json.loads(line)
        if outcome == "finished":
            finished = True
        elif outcome == "uncollected":
            results.errors.append(f"{suite.package}/{name} cannot be collected: {detail}")
        else:
            results.outcomes[f"{suite.package}/{name}"] = (outcome, detail)
    results.errors = sorted(set(results.errors))
    return results, finished


def _fingerprint() -> str:
    packages = {(dist.name, dist.version) for dist in importlib.metadata.distributions()}
    facts = [
        sys.version,
        os.geteuid(),
        bool(shutil.which("ncdump")),
        sorted(package for package in packages if package[0] != "h5bind"),
        [(HERE / name).read_text() for name in ("suites.py", "startup/recorder.py")],
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
