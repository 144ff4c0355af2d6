"""What is left to the Delta library: checkpoints, and commits to a bucket or with unusual types.

Its errors become `OSError`, and a commit that another writer got in before becomes `FileExistsError`.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from deltalake import CommitProperties, DeltaTable, Schema, Transaction
from deltalake.exceptions import CommitFailedError, DeltaError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from footfall.store.delta_log import APPLICATION, Action


class Library:
    def __init__(self, location: str, options: dict[str, str] | None) -> None:
        self._location, self._options = location, options
        self._delta: DeltaTable | None = None

    def commit(self, version: int, actions: Sequence[Action], recreate: bool, last_note: str | None) -> None:
        """Commit these actions as this version."""
        adds = [AddAction(a.path, a.size, {}, a.modification_time, True, a.stats) for x in actions if (a := x.add)]
        removes = [RemoveAction(r.path, True, r.deletion_timestamp or 0) for x in actions if (r := x.remove)]
        metadata = next((action.meta_data for action in actions if action.meta_data), None)
        note = next(action.commit_info.note for action in actions if action.commit_info)
        properties = CommitProperties(
            custom_metadata={APPLICATION: note} if note else None,
            max_commit_retries=0,
            app_transactions=[Transaction(APPLICATION, action.txn.version) for action in actions if action.txn],
        )
        with _translated():
            delta = self._at(version - 1) if version else None
            if metadata and (delta is None or recreate):
                mode: Any = "error" if delta is None else "overwrite"
                create_table_with_add_actions(
                    self._location,
                    Schema.from_json(metadata.schema_string),
                    adds,
                    mode,
                    configuration=metadata.configuration,
                    storage_options=self._options,
                    commit_properties=properties,
                )
                return
            assert delta is not None
            schema = Schema.from_json(metadata.schema_string) if metadata else delta.schema()
            # Delta ignores a wider schema that comes with files.
            known = {field.name for field in delta.schema().fields}
            if new_fields := [field for field in schema.fields if field.name not in known]:
                # That is a commit of its own, so it repeats the note, for readers that come between the two.
                earlier = CommitProperties(custom_metadata={APPLICATION: last_note or ""}) if note else None
                delta.alter.add_columns(new_fields, commit_properties=earlier)
            delta.create_write_transaction([*adds, *removes], "append", schema, commit_properties=properties)

    def checkpoint(self) -> None:
        with _translated():
            self._delta = DeltaTable(self._location, storage_options=self._options)
            self._delta.create_checkpoint()

    def delete_old_commits(self) -> None:
        """After `checkpoint`."""
        assert self._delta is not None
        with _translated():
            self._delta.cleanup_metadata()

    def _at(self, version: int) -> DeltaTable:
        if self._delta is None:
            self._delta = DeltaTable(self._location, storage_options=self._options)
        else:
            self._delta.update_incremental()
        if self._delta.version() != version:
            raise FileExistsError("the table has a newer commit")
        return self._delta


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except CommitFailedError as error:
        raise FileExistsError(str(error)) from error
    except DeltaError as error:
        raise OSError(str(error)) from error
