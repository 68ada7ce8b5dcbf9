import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from isofront.io.decimals import decimal_rows


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(arrays(np.int64, (3, 4), elements=st.integers(-(10**12), 10**12)), st.integers(0, 14))
def test_numbers_are_spelt_as_numpy_spells_them(digits, decimals):
    table = digits / 10**decimals
    rows = [",".join(np.format_float_positional(value, trim="-") for value in row) for row in table]
    assert b"".join(decimal_rows(table, decimals, ",", start="v ")).decode() == "".join(
        f"v {row}\n" for row in rows
    )


def test_a_long_table_loses_no_row_and_has_no_negative_zero():
    table = np.column_stack([np.arange(20_000), np.full(20_000, -0.004)])
    assert b"".join(decimal_rows(table, 2, " ")).decode().splitlines() == [f"{k} 0" for k in range(20_000)]
