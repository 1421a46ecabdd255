"""The characters that sentence splitting cares about."""

LINE_ENDS = "\n\r\x0b\x0c\x85\u2028\u2029"
SPACELESS_STOPS = "。！？।؟"
"""The stops of Chinese, Japanese, Hindi and Arabic, which end a sentence whether or not a space follows."""
STOPS = ".!?…" + SPACELESS_STOPS
CLOSERS = "\"'”’»)]」』）"
"""What may follow a stop and still belong to its sentence."""
OPENERS = "\"'“‘«([*-"
"""What may stand before a sentence's first word."""
EMOJI = "\u2600-\u27bf\u2b50\U0001f000-\U0001faff"
"""Written as ranges, for use inside a regular expression's character class."""
BULLETS = "•●▪◦‣"
