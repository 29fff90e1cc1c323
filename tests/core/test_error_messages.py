"""A message from libhdf5's error stack gives the cause, and gives it once."""

import pytest

from h5bind import h5g, h5p, h5t


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: h5t.STD_I8LE.set_size(3), "Datatype is read-only"),
        (lambda: h5p.create(h5p.DATASET_CREATE).set_deflate(12), "Invalid deflate level"),
    ],
)
def test_a_cause_that_is_the_whole_message_is_not_repeated(call, message):
    with pytest.raises((TypeError, ValueError)) as caught:
        call()
    assert str(caught.value) == message


def test_a_deeper_cause_follows_the_subject(file):
    with pytest.raises(ValueError, match=r"'/missing' in .* \(.*doesn't exist\)"):
        h5g.open(file.id, b"missing")
