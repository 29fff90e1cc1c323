"""What test_pickling.py runs in other processes, which import this and not the tests."""

import os

import h5bind


class Labelled(h5bind.Dataset):
    pass


class SelfPickling(h5bind.File):
    """With the hooks by which programs make h5py's files picklable."""

    def __getnewargs__(self):
        return ()

    def __getstate__(self):
        return {"mark": 1}


def settings(dataset):
    fapl = dataset.file.id.get_access_plist()
    return dataset.file.driver, dataset.file.mode, fapl.get_cache()


def read_row(dataset, index):
    """Also say who read it, and through which opening of the file."""
    return dataset[index], os.getpid(), dataset.id.fileno


class Samples:
    """A map-style dataset, as for PyTorch, that simply holds open datasets."""

    def __init__(self, *datasets):
        self.datasets = datasets

    def __getitem__(self, index):
        return tuple(dataset[index] for dataset in self.datasets)


def serve(samples, requests, answers):
    for number, indices in iter(requests.get, None):
        answers.put((number, [samples[index] for index in indices]))


def load(samples, batches, context, count=2):
    """Work as a DataLoader does: each worker gets the samples at its start, and then indices."""
    requests, answers = context.Queue(), context.Queue()
    arguments = samples, requests, answers
    processes = [context.Process(target=serve, args=arguments, daemon=True) for _ in range(count)]
    for process in processes:
        process.start()
    for request in [*enumerate(batches), *[None] * count]:
        requests.put(request)
    results = dict(answers.get(timeout=120) for _ in batches)
    for process in processes:
        process.join()
    return [results[number] for number in range(len(batches))]
