"""Where the comparison with PyTorch's samples needs a word of explanation. Keys are OpInfo entries."""

# Entries that fail, each with its reason. docs/compatibility.md lists them.
EXPECTED_FAILURES = {}

# Entries whose results are uninitialised, so that only their dtypes and shapes can be compared.
UNINITIALISED = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}

# How many times the usual tolerance an entry needs, and why.
SLACK = {
    "addr": 4,  # in half precision PyTorch rounds each product before it adds them
    "cross": 4,  # likewise before it subtracts them
    "linalg.cross": 4,  # as for cross
}

# For a result that is not unique, such as an eigenvector: a function, of either library's result,
# that gives something that is.
INVARIANTS = {}
