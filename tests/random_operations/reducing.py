"""Making a failure short enough to read."""

from .workers import run_seeds


def reduce(failure):
    """Leave out the steps without which the sequence still fails with the same symptom."""
    skipped = set()
    for size in (16, 8, 4, 2, 1, 1):
        steps = sorted({number for number, _ in failure.steps} - skipped, reverse=True)
        for start in range(0, len(steps), size):
            also = set(steps[start : start + size])
            [trial] = run_seeds([failure.seed], skipped=skipped | also)
            if trial.symptom == failure.symptom and len(trial.log) < len(failure.log):
                skipped |= also
                failure = trial
    return failure
