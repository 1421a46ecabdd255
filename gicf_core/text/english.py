"""Written word lists. A model keeps its own copy of those that sentence splitting uses."""

# A stop after one of these never ends a sentence.
TITLES = """
mr mrs ms messrs mme mlle dr prof sgt lt col capt cpl pvt maj det insp supt rev gov sen mt vs e.g i.e cf ph
approx sra srta
"""

# A stop after one of these ends a sentence only if a typical first word follows.
ABBREVIATIONS = """
etc jr sr st inc ltd co corp bros dept ave blvd rd hwy apt ft oz lb lbs pt qt tbsp tsp hr hrs mins approx esp
incl vol pp ca jan feb apr aug sept oct nov dec tues thurs fri ie eg ed ep gen misc pkg reg sq yr yrs
"""

# A single letter after one of these is a label, as in "size S.", and not someone's initial.
LETTERED = "size plan vitamin grade type model series class gate terminal row section rated an a usb"

STARTERS = """
a after again all also although an and another anyway as at avoid because before both but definitely despite
do don't each even every everything finally first for fortunately from go good great he he's her here highly
his how however i i'd i'll i'm i've if in instead it it's its just let's like love many maybe most much my
never no not nothing now of oh on once one only or other otherwise our overall perhaps plus really sadly she
she's since so some sometimes still thank thanks that that's the their then there there's these they they're
this those though to too unfortunately very was we we'll we're we've well what when where which while who why
will with works would yes yet you you'll your
"""

# What follows the dot in an address or file name, as in "Shop.Com".
SUFFIXES = "com net org edu gov io co uk de exe pdf jpg png gif txt doc mp3 mp4 avi zip html js"

# With STARTERS, the words that say nothing of a text's subject.
FUNCTION_WORDS = """
about am any are around back be been being better by came can come could did didn does doesn down few get going
got had has have him into is know little look lot made make me more new off out over own people said same say see
should take than them thing things think through time two up us want wasn way went were
"""

# The lists below came with the rules for informal text, which a model of format 1 does not have.

UNITS = "min sec secs mo mos wk wks doz gal"

# A stop after one of these ends no sentence if a number follows.
NUMBERED = "no nos nr num"

# A line that ends in one of these, or in a comma, goes on in the next.
UNFINISHED = "a an and are as at be but by for from had has have i if in is my not of or that the their to very was"
UNFINISHED += " were with would"

# So does a line before one that starts with one of these, in lower case.
CONTINUING = "and are as at because by for from in is of on or than that to was were which with"

MORE_SUFFIXES = "app ai au biz ca ch cn csv dll docx es eu fm fr in info it jp me mov nl nz php ru se tv us wav"
MORE_SUFFIXES += " xls xlsx xml"
