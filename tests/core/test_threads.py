import threading
from itertools import count

import pytest

from posterity.threads import in_parallel


def test_results_come_in_order_though_a_later_one_is_ready_first(monkeypatch):
    monkeypatch.setattr("posterity.threads.count_cores", lambda: 2)
    later_is_done = threading.Event()

    def square(number):
        if number == 1:
            assert later_is_done.wait(60)
        if number == 2:
            later_is_done.set()
        return number**2

    assert list(in_parallel(square, range(5))) == [0, 1, 4, 9, 16]


@pytest.mark.parametrize(("third", "error"), [("x", ValueError), ("3", EOFError)])
def test_the_earliest_fault_is_raised_after_all_that_came_before_it(third, error):
    def cut_short():
        yield from ("1", "2", third)
        raise EOFError

    results = in_parallel(int, cut_short())
    assert (next(results), next(results)) == (1, 2)
    with pytest.raises(error):
        list(results)


def test_only_a_few_items_are_drawn_ahead_and_none_for_the_first():
    items = count()
    assert next(in_parallel(str, items)) == "0"
    assert next(items) == 1
    results = in_parallel(str, items)
    assert (next(results), next(results)) == ("2", "3")
    assert next(items) < 10
