"""Results that another thread will give."""

from __future__ import annotations

import concurrent.futures
import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

__all__ = ["Future", "collect_all", "wait_all"]

T = TypeVar("T")


class Future(Generic[T]):
    """A value or an exception that is set once, and the callbacks that wait for it."""

    def __init__(self, *, devices: Sequence[Any] | None = None) -> None:
        if devices:
            raise ValueError(f"there is no accelerator, but got devices {devices}")
        self._future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def done(self) -> bool:
        """Return whether the result is set."""
        return self._future.done()

    def wait(self) -> T:
        """Wait for the value and return it, or raise the exception."""
        return self._future.result()

    def value(self) -> T:
        """Return the value of a future that is done."""
        if not self.done():
            raise RuntimeError("value() needs a completed future; use wait()")
        return self.wait()

    def set_result(self, result: T) -> None:
        """Complete the future with a value."""
        self._check_pending()
        self._future.set_result(result)

    def set_exception(self, result: BaseException) -> None:
        """Complete the future with an exception."""
        self._check_pending()
        self._future.set_exception(result)

    def _check_pending(self) -> None:
        if self.done():
            raise RuntimeError("Future can only be marked completed once")

    def add_done_callback(self, callback: Callable[[Future[T]], Any]) -> None:
        """Call `callback` with this future once it is done."""
        self._future.add_done_callback(lambda _: callback(self))

    def then(self, callback: Callable[[Future[T]], Any]) -> Future[Any]:
        """Return a future for what `callback` makes of this one."""
        chained: Future[Any] = Future()

        def complete(done: Future[T]) -> None:
            try:
                result = callback(done)
            except Exception as error:
                failure = RuntimeError(
                    f"Got the following error when running the callback: {error!r}"
                )
                failure.__cause__ = error
                chained.set_exception(failure)
            else:
                chained.set_result(result)

        self.add_done_callback(complete)
        return chained


def collect_all(futures: Sequence[Future[Any]]) -> Future[list[Future[Any]]]:
    """Return a future for the list of `futures`, which completes when they all have."""
    combined: Future[list[Future[Any]]] = Future()
    futures, lock = list(futures), threading.RLock()
    left = len(futures) + 1

    def count(done: Future[Any] | None) -> None:
        nonlocal left
        with lock:
            left -= 1
            if done is not None and (error := done._future.exception()) and not combined.done():
                combined.set_exception(error)
            elif not left and not combined.done():
                combined.set_result(futures)

    for future in futures:
        future.add_done_callback(count)
    count(None)
    return combined


def wait_all(futures: Sequence[Future[Any]]) -> list[Any]:
    """Wait for every future, and return their values."""
    return [future.wait() for future in collect_all(futures).wait()]


def fork(func: Callable[..., T], *args: Any, **kwargs: Any) -> Future[T]:
    """Call `func` now, and return a future that holds its result."""
    future: Future[T] = Future()
    future.set_result(func(*args, **kwargs))
    return future


def wait(future: Future[T]) -> T:
    """Return the result of `fork`."""
    return future.wait()
