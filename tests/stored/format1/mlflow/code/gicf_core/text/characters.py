"""The characters that sentence splitting cares about."""

LINE_ENDS = "\n\r\x0b\x0c\x85\u2028\u2029"
SPACELESS_STOPS = "。！？।؟"
STOPS = ".!?…" + SPACELESS_STOPS
CLOSERS = "\"'”’»)]」』）"
OPENERS = "\"'“‘«([*-"
