"""The characters that sentence splitting cares about."""

LINE_ENDS = "\n\r\x0b\x0c\x85\u2028\u2029"
SPACELESS_STOPS = "。！？।؟"
STOPS = ".!?…" + SPACELESS_STOPS
CLOSERS = "\"'”’»)]」』）"
EMOJI = "\u2600-\u27bf\u2b50\U0001f000-\U0001faff"
"""As ranges for a character class."""
BULLETS = "•●▪◦‣"
OPENERS = "\"'“‘«([*-"
