"""How hashes and binary ids are spelled."""


def lower_hex(value: str) -> str:
    """Return SQL that does `lower(hex(value))` without lower(), whose first call in Spark 4 takes a second."""
    return f"translate(hex({value}), 'ABCDEF', 'abcdef')"
