"""Work that is done side by side."""

import threading
import weakref

import pytest

from footfall.base.parallel import side_by_side


def test_nested_work_keeps_its_order():
    table = side_by_side(lambda row: side_by_side(lambda column: row * column, range(20)), range(30))
    assert table == [[row * column for column in range(20)] for row in range(30)]


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_a_failure_is_raised_once_no_piece_is_running(failing):
    running = set()

    def work(piece):
        running.add(piece)
        threading.Event().wait(0.01)
        running.remove(piece)
        return 1 / (piece - failing)

    with pytest.raises(ZeroDivisionError):
        side_by_side(work, range(8))
    assert not running


def test_finished_work_holds_no_piece():
    def outer(_):
        pieces = [set(), set()]
        watched = [weakref.ref(piece) for piece in pieces]
        side_by_side(len, pieces)
        del pieces
        return [reference() for reference in watched]

    assert side_by_side(outer, range(12)) == [[None, None]] * 12
