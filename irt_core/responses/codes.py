"""The special values and the limits of a table of scores."""

# Any negative number means the same; this is the one that irtflow writes.
NOT_PRESENTED = -1
# An omit on a right-or-wrong item that counts as 1 / options of a right answer (Lord, 1974).
CREDITED_OMIT = 127

MAX_CATEGORIES = 64
MAX_ITEMS = 100_000
