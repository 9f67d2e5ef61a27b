"""What the checker says of each real miscompile. Run `python -m tests.semantics.checking.miscompiles.table`."""

import gzip
import json
from collections import Counter
from functools import cache
from pathlib import Path

import layoutlab as ll


@cache
def recorded():
    """The records by name. `ran` is what mlir-runner printed, or how many elements an H100 got wrong."""
    with gzip.open(Path(__file__).with_name("pairs.jsonl.gz")) as lines:
        records = {record["name"]: record for record in map(json.loads, lines)}
    for name, ran in json.loads(Path(__file__).with_name("h100.json").read_text()).items():
        records[name]["ran"] = ran
    return records


def verdict(pair):
    """The checker is told nothing of the inputs that show the fault."""
    return ll.check(ll.parse(pair["before"]), ll.parse(pair["after"]))


def table():
    lines = ["| release | pass | fault | confirmed | verdict | without the fault |", "|---" * 6 + "|"]
    statuses = Counter()
    for record in recorded().values():
        status, fixed = verdict(record).status, record["fixed"]
        statuses[status] += 1
        right = f"{fixed['release'].split()[1]}: `{verdict(fixed).status}`" if fixed else ""
        fault, guilty = f"[{record['fault']}]({record['report']})", f"`{record['guilty']}`"
        lines.append(f"| {record['release']} | {guilty} | {fault} | {record['confirmed']} | `{status}` | {right} |")
    tally = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    return "\n".join([*lines, "", f"Of {statuses.total()} real miscompiles: {tally}."])


if __name__ == "__main__":
    print(table())
