"""Objects of read-only files in other processes: pickled, or inherited through a fork."""

import copy
import io
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor

import dask.array
import distributed
import numpy as np
import pytest
from support import workers

import h5bind

VALUES = np.arange(64 * 500, dtype="f8").reshape(64, 500)
WORDS = [f"word {number}" for number in range(64)]


@pytest.fixture
def stored(path):
    with h5bind.File(path, "w") as file:
        file.create_dataset("group/packed", data=VALUES, chunks=(4, 500), compression="gzip")
        file["plain"], file["words"], file["type"] = VALUES, WORDS, np.dtype("i2")
    return path


def travelled(obj):
    return pickle.loads(pickle.dumps(obj))


@pytest.mark.parametrize("duplicate", [travelled, copy.copy, copy.deepcopy])
def test_every_kind_of_object(stored, duplicate):
    with h5bind.File(stored) as file:
        originals = [file, *(file[name] for name in ("/", "group", "plain", "type"))]
        copies = list(map(duplicate, originals))
        assert copies == originals and list(map(type, copies)) == list(map(type, originals))
        assert duplicate(file["words"].asstr())[:].tolist() == WORDS
    assert np.array_equal(copies[0]["group/packed"], VALUES)
    copies[0].close()
    assert np.array_equal(copies[3], VALUES)


def test_a_pickle_made_under_replace_h5py_needs_no_such_call_on_arrival(stored):
    code = (
        "import pickle, sys, h5bind; h5bind.replace_h5py(); import h5py;"
        "sys.stdout.buffer.write(pickle.dumps(h5py.File(sys.argv[1])['plain']))"
    )
    dataset = pickle.loads(subprocess.check_output([sys.executable, "-c", code, stored]))
    assert type(dataset) is h5bind.Dataset and np.array_equal(dataset, VALUES)


def test_a_copy_at_home_does_not_keep_the_file_open(stored):
    with h5bind.File(stored) as file:
        assert travelled(file["plain"])[1, 0] == 500
    h5bind.File(stored, "w").close()


@pytest.mark.parametrize("name", [None, "group", "plain", "type"])
def test_a_file_that_has_arrived_is_open_as_long_as_the_object_lives(stored, name):
    code = (
        "import fcntl, pickle, sys, h5bind;"
        "obj = pickle.load(sys.stdin.buffer); held = bool(obj); del obj;"
        "raw = open(sys.argv[1]); fcntl.flock(raw, fcntl.LOCK_EX | fcntl.LOCK_NB); print(held)"
    )
    with h5bind.File(stored) as file:
        data = pickle.dumps(file if name is None else file[name])
    assert subprocess.check_output([sys.executable, "-c", code, stored], input=data) == b"True\n"


def test_an_earlier_arrival_does_not_hide_a_file_that_was_rewritten(stored, tmp_path):
    with h5bind.File(tmp_path / "new.h5", "w") as file:
        file["plain"] = [1, 2]
    code = (
        "import pickle, shutil, sys, h5bind;"
        "pickle.load(sys.stdin.buffer)[0]; shutil.copy(sys.argv[2], sys.argv[1]);"
        "print(h5bind.File(sys.argv[1])['plain'][:])"
    )
    with h5bind.File(stored) as file:
        data = pickle.dumps(file["plain"])
    command = [sys.executable, "-c", code, stored, tmp_path / "new.h5"]
    assert subprocess.check_output(command, input=data) == b"[1 2]\n"


@pytest.mark.parametrize(
    "options",
    [{"rdcc_nbytes": 12345, "locking": False}, {"driver": "stdio"}, {"driver": "core"}],
    ids=str,
)
def test_the_path_is_absolute_and_the_options_are_kept(stored, options, monkeypatch):
    monkeypatch.chdir(stored.parent)
    with h5bind.File(stored.name, **options) as file:
        monkeypatch.chdir("/")
        data, expected = pickle.dumps(file["plain"]), workers.settings(file["plain"])
    assert workers.settings(pickle.loads(data)) == expected
    assert pickle.loads(data).file.filename == str(stored)


def test_a_plain_file_is_found_after_a_change_of_folder(stored, monkeypatch):
    monkeypatch.chdir(stored.parent)
    with h5bind.File(stored.name) as file:
        monkeypatch.chdir("/")
        assert travelled(file["plain"])[1, 0] == 500


def test_swmr_readers_stay_so(path):
    with h5bind.File(path, "w", libver="latest") as file:
        file["x"] = [1]
    with h5bind.File(path, swmr=True) as file:
        data = pickle.dumps(file)
    assert pickle.loads(data).swmr_mode


def test_an_external_link_leads_to_its_own_file(stored, tmp_path):
    with h5bind.File(tmp_path / "links.h5", "w") as file:
        file["far"] = h5bind.ExternalLink(stored, "/group/packed")
    with h5bind.File(tmp_path / "links.h5") as file:
        data = pickle.dumps(file["far"])
    assert np.array_equal(pickle.loads(data), VALUES)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_that_has_changed_is_opened_again(stored, tmp_path, in_place):
    with h5bind.File(stored, locking=False) as file:
        data = pickle.dumps(file["plain"])
        assert travelled(file["plain"]).shape == VALUES.shape
    with h5bind.File(tmp_path / "new.h5", "w") as file:
        file["plain"] = [1, 2]
    if in_place:
        stored.write_bytes((tmp_path / "new.h5").read_bytes())
    else:
        os.replace(tmp_path / "new.h5", stored)
    assert pickle.loads(data)[:].tolist() == [1, 2]


def test_refusals_give_the_reason(stored):
    def refused(obj, reason):
        with pytest.raises(TypeError, match=reason):
            pickle.dumps(obj)

    with h5bind.File(stored, "r+") as file, h5bind.File(stored) as reader:
        for obj in (file, file["group"], file["plain"], reader):
            refused(obj, "test.h5.* cannot be pickled: .*open for writing.*mode 'r'")
    refused(file, "closed File")
    with h5bind.File(io.BytesIO(stored.read_bytes())) as file:
        refused(file, "file object")
    with h5bind.File(h5bind.h5f.open_file_image(stored.read_bytes())) as file:
        refused(file, "in memory")
    with h5bind.File(stored) as file:
        stored.unlink()
        refused(file["plain"], "deleted or replaced")


def test_subclasses_keep_their_class_and_state_or_their_own_way(stored):
    with h5bind.File(stored) as file:
        labelled = workers.Labelled(file["plain"].id)
        labelled.label = "mine"
        assert (type(travelled(labelled)), travelled(labelled).label) == (workers.Labelled, "mine")
    with workers.SelfPickling(stored, "r+") as file:
        assert vars(travelled(file)) == {"mark": 1}


def test_distributed_calls_work_in_one_process(file):
    dataset = file.create_distributed("x", VALUES, axis=1, compression="gzip")
    with dataset.collective:
        assert np.array_equal(dataset.read_distributed(axis=1), VALUES)
    with pytest.raises(ValueError, match="no axis 2"):
        dataset.read_distributed(2)


# ---- Real workers ----


@pytest.fixture
def forking():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
        yield


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_reads_and_then_holds_no_lock(stored, method, forking):
    context = multiprocessing.get_context(method)
    with ProcessPoolExecutor(1, context) as pool:
        pool.submit(int).result(120)  # a worker that is forked later would inherit the file
        with h5bind.File(stored) as file:
            datasets = [file["group/packed"], file["plain"]] * 8
            results = list(pool.map(workers.read_row, datasets, range(16), timeout=120))
        pool.submit(int).result(120)  # by now the worker has let go of its last task
        with h5bind.File(stored, "a") as file:
            file["more"] = 1
    assert np.array_equal([row for row, _, _ in results], VALUES[:16])
    assert os.getpid() not in {process for _, process, _ in results}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_loader_with_workers(stored, method, forking):
    order = np.random.default_rng(0).permutation(64).reshape(8, 8).tolist()
    with h5bind.File(stored) as file:
        samples = workers.Samples(file["group/packed"], file["words"].asstr())
        assert samples[0][1] == WORDS[0]
        batches = workers.load(samples, order, multiprocessing.get_context(method))
    for indices, batch in zip(order, batches, strict=True):
        assert np.array_equal([row for row, _ in batch], VALUES[indices])
        assert [word for _, word in batch] == [WORDS[index] for index in indices]


def test_dask_on_a_distributed_cluster(stored):
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        h5bind.File(stored) as file,
        distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster) as client,
    ):
        array = dask.array.from_array(file["group/packed"], chunks=(8, 500))
        assert np.array_equal(array.sum(axis=1).compute(), VALUES.sum(axis=1))
        assert array.name == dask.array.from_array(file["group/packed"], chunks=(8, 500)).name
        row, process, _ = client.submit(workers.read_row, file["plain"], 3).result()
        assert np.array_equal(row, VALUES[3]) and process != os.getpid()
    # The scheduler runs in this process, and dask's caches may keep what it has unpickled.
    for dataset in h5bind.h5f.get_obj_ids(types=h5bind.h5f.OBJ_DATASET):
        if dataset and h5bind.h5f.get_name(dataset) == bytes(stored):
            h5bind.File(dataset).close()


@pytest.mark.parametrize("way", ["default", "stdio", "file object"])
def test_inherited_handles_while_another_thread_reads(stored, way, forking):
    with open(stored, "rb") as stream:
        source = stream if way == "file object" else stored
        with h5bind.File(source, driver="stdio" if way == "stdio" else None) as file:
            stop, wrong = threading.Event(), []

            def is_right():
                return (
                    np.array_equal(file["group/packed"], VALUES)
                    and np.array_equal(file["plain"][::7, 3], VALUES[::7, 3])
                    and file["words"].asstr()[:].tolist() == WORDS
                )

            def keep_reading():
                while not stop.is_set():
                    wrong.extend([] if is_right() else ["the parent"])

            def child():
                assert all(is_right() for _ in range(5))
                file.close()

            reader = threading.Thread(target=keep_reading)
            reader.start()
            children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(8)]
            try:
                for process in children:
                    process.start()
                for process in children:
                    process.join(120)
            finally:
                stop.set()
                reader.join()
                for process in children:
                    process.kill()
            assert ([process.exitcode for process in children], wrong) == ([0] * 8, [])
            assert is_right()


@pytest.mark.parametrize(
    ("variable", "value", "ranks"),
    [("OMPI_COMM_WORLD_LOCAL_SIZE", "4", 4), ("SLURM_STEP_TASKS_PER_NODE", "16(x2),3", 16)],
)
def test_ranks_on_a_node_share_its_cpus(monkeypatch, variable, value, ranks):
    for limit in "H5BIND_NUM_THREADS", "OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK":
        monkeypatch.delenv(limit, raising=False)
    monkeypatch.setattr(h5bind._core.runtime.threads, "usable_cpus", lambda process=0: 32)
    monkeypatch.setenv(variable, value)
    assert h5bind._core.runtime.threads._default_count() == 32 // ranks


@pytest.mark.parametrize("option", ["virtual_prefix", "efile_prefix"])
def test_a_dataset_still_finds_its_other_files(path, tmp_path, option):
    folder = tmp_path / "parts"
    folder.mkdir()
    with h5bind.File(folder / "source.h5", "w") as source:
        source["data"] = [1, 2, 3]
    np.array([1, 2, 3], "i8").tofile(folder / "raw")
    with h5bind.File(path, "w") as file:
        with file.build_virtual_dataset("virtual_prefix", 3, "i8") as layout:
            layout[:] = h5bind.VirtualSource("source.h5", "data", 3)
        file.create_dataset("efile_prefix", 3, "i8", external="raw")
    with h5bind.File(path) as file:
        data = pickle.dumps(file.require_dataset(option, 3, "i8", **{option: folder}))
    assert pickle.loads(data)[...].tolist() == [1, 2, 3]


def test_a_fork_leaves_the_stream_of_a_closed_file_shared(stored, forking):
    with open(stored, "rb", buffering=0) as stream:
        h5bind.File(stream).close()
        child = multiprocessing.get_context("fork").Process(target=stream.seek, args=(77,))
        child.start()
        child.join(120)
        assert stream.tell() == 77
