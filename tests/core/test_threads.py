import pytest

from ergode.core.threads import thread_map


def test_results_keep_their_order_also_in_nested_calls():
    nested = thread_map(lambda i: thread_map(lambda j: 10 * i + j, range(10), 4), range(10), 4)
    assert [value for row in nested for value in row] == list(range(100))


def test_an_error_in_any_item_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda i: 1 / (i - 7), range(20), 3)
