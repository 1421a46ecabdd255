"""How hashes and binary ids are spelled."""


def lower_hex(value: str) -> str:
    """SQL for `lower(hex(value))`. Spark 4's first call of lower() spends a second on building its Unicode tables."""
    return f"translate(hex({value}), 'ABCDEF', 'abcdef')"
