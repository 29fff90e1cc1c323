"""Run sequences of random operations, and report their failures by kind."""

import argparse
import collections
import sys
import time
from pathlib import Path

if not __package__:  # run as a script
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from random_operations.operations.registry import OPERATIONS
from random_operations.reducing import reduce
from random_operations.workers import run_seeds


def seed_list(text):
    seeds = []
    for part in text.split(","):
        start, _, stop = part.partition(":")
        seeds += range(int(start), int(stop or int(start) + 1))
    return seeds


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_list, default="0:200", help="such as 17, 0:5000 or 3,8,20:30")
    add("--jobs", type=int, default=1, help="how many sequences run at once")
    add("--reduce", action="store_true", help="leave out the steps that a failure does not need")
    add("--brief", action="store_true", help="list the kinds of failure without their steps")
    add("--all-operations", action="store_true", help="fail if some operation never ran")
    return parser.parse_args()


def main():
    arguments, began = parse_arguments(), time.monotonic()
    ran, kinds = collections.Counter(), collections.defaultdict(list)
    for outcome in run_seeds(arguments.seeds, arguments.jobs):
        ran += outcome.ran
        if outcome.error:
            kinds[outcome.symptom].append(outcome)
            print(f"Seed {outcome.seed}: {outcome.symptom}", file=sys.stderr)
    seconds = time.monotonic() - began

    if not arguments.brief:
        for failures in kinds.values():
            shortest = min(failures, key=lambda failure: len(failure.log))
            shown = reduce(shortest) if arguments.reduce else shortest
            print(f"# ======== Seed {shown.seed} ========\n{shown.log}\n{shown.error}")
    for symptom, failures in sorted(kinds.items(), key=lambda kind: -len(kind[1])):
        print(f"{len(failures)} x {symptom}")
        seeds_by_operation = collections.defaultdict(list)
        for failure in failures:
            seeds_by_operation[failure.last_operation].append(str(failure.seed))
        for name, seeds in seeds_by_operation.items():
            print(f"    in {name}: {','.join(seeds[:10])}{' and more' * (len(seeds) > 10)}")
    never_ran = sorted(OPERATIONS.keys() - ran.keys()) if arguments.all_operations else []
    if never_ran:
        print(f"No sequence that passed ran {', '.join(never_ran)}")
    failed = sum(map(len, kinds.values()))
    print(f"{failed} of {len(arguments.seeds)} sequences failed, in {seconds:.0f} s")
    return 1 if failed or never_ran else 0


if __name__ == "__main__":
    sys.exit(main())
