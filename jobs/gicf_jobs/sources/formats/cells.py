"""Finding a column's cell in the records of a text file. Files are matched by column name, never by position."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.evidence import Sample
from gicf_jobs.sources.detection.names import fold, matching, same_role
from gicf_jobs.sources.formats.packed_cells import PackedFields, unpack
from gicf_jobs.sources.formats.records import Contents, Record, as_text
from gicf_jobs.sources.listing import File

CellPicker = Callable[[Record], dict[str, object]]
"""Gives a sound record's cells for the chosen columns, by those columns' names."""


def column_names(file: File, contents: Contents, sample: Sequence[Record]) -> list[str]:
    """Return the file's header, or for JSON the keys of the sampled objects."""
    if contents.names is not None:
        return contents.names
    objects = [record.values for record in sample if isinstance(record.values, Mapping)]
    if not objects:
        raise InputError(f"{file}, line {sample[0].number}: not a JSON object, and neither is what follows.")
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    # A key that changes case between records is one column; two spellings in one record are two.
    widest = max(objects, key=len)
    spellings: dict[str, str] = {}
    for key in [*widest, *keys]:
        spellings.setdefault(fold(key), key)
    return [key for key in keys if key in widest or spellings[fold(key)] == key]


def values_by_column(sample: Sequence[Record], names: Sequence[str]) -> Sample:
    """Turn the sample's sound records into a list of texts for each column."""
    rows = []
    for record in sample:
        if not record.damage:
            values = record.values
            rows.append(_pick_keys(values, names).values() if isinstance(values, Mapping) else values)
    columns = zip(*rows, strict=False)
    return {name: list(map(as_text, column)) for name, column in zip(names, columns, strict=False)}


def cell_picker(
    file: File, contents: Contents, sample: Sequence[Record], columns: Columns, packed: PackedFields
) -> CellPicker:
    """Return the function that picks the chosen columns from this file's records. Raise if the file lacks one.

    `packed` has those of them that are fields inside a cell.
    """
    if not packed:
        return _outer_picker(file, contents, sample, columns.used, columns)
    holders = [packed.get(name, name) for name in columns.used]
    texts = tuple(packed.get(name, name) for name in columns.texts)
    pick_holders = _outer_picker(file, contents, sample, holders, replace(columns, texts=texts))
    return lambda record: unpack(pick_holders(record), packed)


def _outer_picker(
    file: File, contents: Contents, sample: Sequence[Record], used: Sequence[str], columns: Columns
) -> CellPicker:
    """Return the function that picks these of the file's own columns from its records."""
    header = contents.names
    if header is not None:
        places = {name: _place_of(name, header, file) for name in used}
        return lambda record: {name: record.values[place] for name, place in places.items()}  # type: ignore[index]

    if not all(record.damage for record in sample):
        keys = column_names(file, contents, sample)
        for name in _expected_keys(keys, columns):
            _place_of(name, keys, file)
    return lambda record: _pick_keys(record.values, used)


def _place_of(name: str, names: Sequence[str], file: File) -> int:
    """Return where the name is among a file's columns. Raise unless it is there exactly once."""
    found = matching(name, names)
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        raise InputError(f"{file}: {problem} named '{name}', where the other files have one.")
    return found[0]


def _expected_keys(keys: Sequence[str], columns: Columns) -> list[str]:
    """List the chosen columns that a JSON file with these keys must have.

    JSON leaves out keys that have no value. So one text is enough, and a rating or a date is missed only if another key
    seems to stand for it.
    """
    expected = [name for name in columns.texts if matching(name, keys)] or list(columns.texts)
    for name in (columns.rating, columns.date):
        if name and any(same_role(name, key) for key in keys):
            expected.append(name)
    return expected


def _pick_keys(values: Iterable[object], names: Sequence[str]) -> dict[str, object]:
    """Return a JSON object's value for each name, ignoring case and punctuation if need be; None where it has none."""
    assert isinstance(values, Mapping)
    if all(name in values for name in names):
        return {name: values[name] for name in names}
    folded = {fold(key): value for key, value in values.items()}
    return {name: values.get(name, folded.get(fold(name))) for name in names}
