"""Hands tasks to Dask, and collects their outcomes."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from distributed import Client, Future, KilledWorker, wait

from pinpoly_cluster.host import Place
from pinpoly_cluster.worker import JobConfig, Outcome, Task, perform


class Pool:
    def __init__(self, client: Client, config: JobConfig) -> None:
        self.client = client
        self.config = config
        self.stopping = False
        """Once set, tasks that have not started never do."""
        self._places: dict[str, Place] = {}

    def places(self) -> dict[str, Place]:
        """Returns the host of each current worker."""
        workers = self.client.nthreads()
        if new := [worker for worker in workers if worker not in self._places]:
            self._places |= self.client.run(Place.here, workers=new, on_error="ignore")
        return {worker: place for worker, place in self._places.items() if worker in workers}

    def run_one(self, task: Task) -> Outcome:
        [(_, outcome)] = self.run([task])
        return outcome

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        """Keeps one task submitted for each worker.

        Submitted all at once, they would fill the first worker's threads and wait there.
        """
        waiting = deque(tasks)
        running: dict[Future[Outcome], Task] = {}
        submissions: Counter[str] = Counter()
        while running or (waiting and not self.stopping):
            places = self.places()
            while waiting and not self.stopping and len(running) < max(1, len(places)):
                task = waiting.popleft()
                submissions[task.name] += 1
                key = f"{self.config.job}-{task.name}-{submissions[task.name]}"
                running[self.client.submit(perform, task, self.config, places, key=key)] = task
            with suppress(TimeoutError):
                wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                task = running.pop(future)
                try:
                    outcome = future.result()
                except KilledWorker:  # Dask's own limit may be lower than --retries.
                    if submissions[task.name] <= self.config.retries:
                        waiting.appendleft(task)
                        continue
                    outcome = Outcome(None)
                finally:
                    future.release()
                yield task, outcome
