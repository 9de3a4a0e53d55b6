"""Rows that are a record of what happened: no ORM convenience edits or deletes them."""

from typing import Any, NoReturn, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class ReadOnlyError(TypeError):
    pass


def _refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise ReadOnlyError("items, events and the audit log are never edited or deleted")


class ReadOnlyQuerySet(models.QuerySet[Row]):
    """The code that owns a table writes to it through a plain `QuerySet(Model)`."""

    update = delete = bulk_update = bulk_create = _refuse


class ReadOnlyModel(models.Model):
    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse()

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse()
