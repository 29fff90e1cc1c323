"""Whatever stops a writer, at whichever system call, its file holds a whole commit."""

import json
import sys

import faults
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it preloads a library into glibc")

LATEST = {"libver": "latest"}
WRITERS = [("a", LATEST), ("w", {"userblock_size": 512}), ("x", {"libver": "earliest"})]
each_writer = pytest.mark.parametrize(("mode", "options"), WRITERS, ids=[w[0] for w in WRITERS])


def campaign(name, folder, *arguments):
    met = json.loads(faults.run_preloaded("faults.campaigns", name, str(folder), *arguments))
    print(met)
    assert met["faults"] > 30
    return met


@each_writer
def test_a_kill_at_any_call(tmp_path, mode, options):
    met = campaign("kill", tmp_path, mode, options)
    assert met["torn"] > 10 and met["killed recoveries"] > 10


@each_writer
def test_any_one_call_fails(tmp_path, mode, options):
    met = campaign("fail", tmp_path, mode, options, faults.FAIL_ONCE, True)
    assert met["raised"] > 30 and met["torn"] == 0


def test_all_calls_fail_from_any_one_on(tmp_path):
    met = campaign("fail", tmp_path, "w", LATEST, faults.FAIL_FROM_THEN_ON, True)
    assert met["torn"] > 10


def test_any_one_call_fails_without_a_transaction(tmp_path):
    met = campaign("fail", tmp_path, "a", LATEST, faults.FAIL_ONCE, False)
    assert met["raised"] > 30 and met["torn"] == 0


@pytest.mark.parametrize("transactional", [False, True])
def test_any_one_read_of_a_recovery_fails(tmp_path, transactional):
    campaign("fail_recovery", tmp_path, transactional)


@pytest.mark.parametrize("mode", "awx")
@pytest.mark.parametrize(
    "options",
    [{}, LATEST, {"libver": "earliest", "userblock_size": 512}, {"locking": False}],
    ids=["default", "latest", "earliest", "unlocked"],
)
def test_a_kill_at_any_call_with_default_settings(tmp_path, mode, options):
    met = campaign("stop_ordinary_writer", tmp_path, mode, options, faults.KILL)
    assert met["rollbacks"] > 20 and met["killed recoveries"] > 10


@pytest.mark.parametrize("options", [{}, LATEST], ids=["default", "latest"])
def test_all_calls_fail_from_any_one_on_with_default_settings(tmp_path, options):
    met = campaign("stop_ordinary_writer", tmp_path, "a", options, faults.FAIL_FROM_THEN_ON)
    assert met["rollbacks"] > 20


@each_writer
def test_a_power_cut_drops_what_was_not_synced(tmp_path, mode, options):
    met = campaign("cut_power", tmp_path, mode, options)
    assert met["torn"] > 30 and met["cut recoveries"] > 5
