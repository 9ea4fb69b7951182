"""Worker processes on this machine, of which one can die without taking the others along."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import loky
from loky.process_executor import TerminatedWorkerError

from mptstan.errors import SamplingError
from mptstan.stan.run import allowed_cores

# A worker whose parent was killed finishes its fit, and leaves after this many idle seconds.
_IDLE = 5


def local_cores() -> int:
    """loky also knows a container's quota."""
    return min(allowed_cores(), int(loky.cpu_count()))


@contextmanager
def workers(n: int) -> Iterator[Executor]:
    """Yield an executor, whose processes and scratch files end with the block."""
    with tempfile.TemporaryDirectory(prefix="mptstan-", ignore_cleanup_errors=True) as scratch:
        executor = _Workers(n, scratch)
        try:
            yield executor
        finally:
            executor.kill()


class _Workers(ThreadPoolExecutor):
    """A pool breaks as a whole when a process dies, so each process is a pool of its own.

    They are loky's, which need no `if __name__ == "__main__"` in the user's script.
    """

    def __init__(self, n: int, scratch: str) -> None:
        super().__init__(n)
        self._variables = {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": scratch}
        self._pools = [self._pool() for _ in range(n)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for k in range(n):
            self._idle.put(k)

    def _pool(self) -> Any:
        return loky.ProcessPoolExecutor(1, timeout=_IDLE, env=self._variables)

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._call, fn, *args, **kwargs)

    def _call(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        k = self._idle.get()
        try:
            return self._pools[k].submit(fn, *args, **kwargs).result()
        except TerminatedWorkerError:
            self._pools[k].shutdown()
            self._pools[k] = self._pool()
            raise SamplingError("Its process was killed. Did memory run out?") from None
        finally:
            self._idle.put(k)

    def kill(self) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        self.shutdown()
