"""Limits on what is read, each far above real use. `docs/limits.md` states them for users."""

# Tables
MAX_TABLE_BYTES = 2 * 10**9
MAX_ROWS = 50_000_000
MAX_CELLS = 5 * MAX_ROWS
MAX_COUNT = 10**12

# Models and restrictions
MAX_MODEL_BYTES = 20 * 10**6
MAX_BRANCHES = 100_000
MAX_CATEGORIES = 50_000
MAX_PARAMETERS = 50_000
MAX_RESTRICTIONS = 50_000
MAX_NESTING = 100
MAX_POWER = 100
MAX_FACTORS = 2_500
"""In one branch, with `u^2` as two."""
MAX_DIGITS = 300
"""Of a constant's numerator or denominator, so that it fits a float."""
MAX_EXPRESSION_LENGTH = 500_000
"""Characters of one expression that is more than a sum of plain branches."""
MAX_EXPANSION_STEPS = 10**7
"""Factors handled while one model's sums and restrictions are multiplied out."""
MAX_ENTANGLED = 2_500
"""Parameters whose identifiability cannot be settled a few at a time."""

# Formulas
MAX_FORMULA_LENGTH = 20_000
MAX_TERMS = 500

MAX_PROBLEMS = 20
"""Listed in one message."""
