"""Taking a few hits out of large files. Told by file, all their other hits would count as both gone and new."""

import contextlib
from collections.abc import Iterator

import polars as pl

from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, Transaction


def delete_hits(transaction: Transaction, where: pl.Expr) -> int:
    """As `Transaction.delete`. If this stays the transaction's only change to `hits`, `exact_change` can tell it."""
    is_first = transaction.snapshot.tables["hits"] == transaction.before.tables["hits"]
    count = transaction.delete("hits", where)
    if is_first and 0 < count <= FULL_FILE_ROWS and transaction.added("hits"):
        transaction.snapshot.cache[__name__] = (transaction.snapshot.tables["hits"], where)
    return count


@contextlib.contextmanager
def exact_change(transaction: Transaction) -> Iterator[tuple[list[DataFile], list[DataFile]]]:
    """The new files of hits and those that are gone. The latter may be one that holds only the deleted rows."""
    new, gone = transaction.added("hits"), transaction.removed("hits")
    thinned, where = transaction.snapshot.cache.pop(__name__, (None, None))
    if thinned is not transaction.snapshot.tables["hits"]:
        yield new, gone
        return
    deleted = transaction.stager.restage("hits", transaction.before.scan("hits", gone).filter(where)).files
    try:
        yield [], list(deleted)
    finally:
        for file in deleted:
            transaction.stager.discard("hits", file)
