"""Prints messages in pinpoly's formats. pinpoly has already masked secrets in the tasks' logs."""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime

from pinpoly_cluster.reports import COUNTS
from pinpoly_cluster.worker import Report


class Console:
    def __init__(self, quiet: bool = False, as_json: bool = False) -> None:
        self._quiet = quiet
        self._as_json = as_json
        self._said: set[str] = set()

    def say(self, level: str, message: str, report: Report | None = None) -> None:
        """Prints each message once, since every task reports the same faults in the polygons."""
        if message in self._said or (self._quiet and level != "error"):
            return
        self._said.add(message)
        if self._as_json:
            time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            counts = {name: report[name] for name in COUNTS} if report else {}
            line = json.dumps({"time": time, "level": level, "message": message} | counts)
        else:
            label = f"{level}: " if level in ("warning", "error") else ""
            line = f"pinpoly-cluster: {label}{message}"
        print(line, file=sys.stderr, flush=True)


def messages_in(log: str) -> Iterator[tuple[str, str]]:
    """Yields the levels and texts in a task's log. Other lines are loader or worker errors."""
    other = []
    for line in log.split("\n"):
        try:
            entry = json.loads(line)
            yield entry["level"], entry["message"]
        except (ValueError, KeyError, TypeError):
            other.append(line)
    if text := "\n".join(other).strip():
        yield "error", text
