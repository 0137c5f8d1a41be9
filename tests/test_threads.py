import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from steelflow.threads import in_threads


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def witness(piece):
    time.sleep(0.01)
    return piece, threading.get_ident(), blas_threads()


def test_pieces_take_over_the_threads_of_blas_and_give_them_back():
    with threadpool_limits(2):
        pieces, threads, limits = zip(*in_threads(witness, range(12)), strict=True)
        assert blas_threads() == {2}
    assert pieces == tuple(range(12))
    assert len(set(threads[1:])) == 2
    assert set.union(*limits[1:]) == {1}


def test_a_worker_with_one_thread_gets_no_more():
    with threadpool_limits(1):
        assert {thread for _, thread, _ in in_threads(witness, range(6))} == {threading.get_ident()}


def test_calls_may_nest():
    with threadpool_limits(2):
        table = in_threads(lambda row: in_threads(lambda column: row * column, range(5)), range(5))
    assert table == [[row * column for column in range(5)] for row in range(5)]


def test_an_error_reaches_the_caller_and_the_threads_are_given_back():
    with threadpool_limits(2):
        with pytest.raises(ZeroDivisionError):
            in_threads(lambda piece: 1 / (piece - 4), range(8))
        assert blas_threads() == {2}
        assert len({thread for _, thread, _ in in_threads(witness, range(8))}) > 1
