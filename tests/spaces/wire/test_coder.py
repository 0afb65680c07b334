import numpy as np
import pytest

from wsnmerge.domain import from_codes, tame, to_codes, untame
from wsnmerge.spaces.wire import coder as coding


def test_plain_bits_are_written_as_they_stand():
    coder = coding.writer(8)
    coding.plain(coder, 16, 0xA53C)
    # Even odds halve the interval exactly; the closing byte is the top byte of its low end, plus one.
    assert coding.written(coder) == (3, bytes([0xA5, 0x3C, 0x01]))


def test_a_run_of_zeros_costs_its_laplace_estimate():
    coder = coding.writer(8)
    for _ in range(60_000):
        coding.flag(coder, 0, 0)
    # 1/2 * 2/3 * ... = 1/60,001: just under 16 bits, of which one whole byte has left the coder.
    assert coding.written(coder)[0] == 2


@pytest.mark.parametrize("seed", range(5))
def test_numbers_come_back(seed):
    random = np.random.default_rng(seed)
    values = (random.laplace(size=400) * 2.0 ** random.integers(0, 20, 400)).astype(int).tolist()
    forms = random.integers(0, 6, (400, 2)).tolist()
    coder = coding.writer(4000)
    for (context, shift), value in zip(forms, values, strict=True):
        coding.signed(coder, context, shift, value)
    coder = coding.reader(coding.written(coder)[1])
    assert [coding.signed(coder, context, shift, 0) for context, shift in forms] == values
    assert not coding.broken(coder)


def test_taming_is_linear_inside_and_keeps_the_order_of_the_tails():
    x = np.array([-1e9, -40, 10, 15, 30, 35, 500, 1e5])
    tamed = tame(x, 10.0, 20.0)
    assert tamed[2:6] == pytest.approx([0, 0.25, 1, 1 + np.log(1 + np.sqrt(2)) / 4])
    assert (np.diff(tamed) > 0).all()
    back = untame(from_codes(to_codes(tamed, 65534), 65534), 10.0, 20.0)
    assert back[1:] == pytest.approx(x[1:], rel=0.005)
