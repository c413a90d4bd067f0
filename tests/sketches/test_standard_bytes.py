"""The sketches that are filled in bulk are the library's own."""

import numpy as np
import pytest
from datasketches import HLL_8, hll_sketch, hll_union, kll_floats_sketch

from logsketch.sketches.summary.digesting import klls_of
from logsketch.sketches.summary.hll import Coupons, as_sketch, coupons_as_bytes, coupons_of
from logsketch.sketches.summary.ragged import Ragged


def sorted_kll(values):
    return klls_of(Ragged(np.array([0, len(values)]), values), [0])[0]


@pytest.mark.parametrize(("precision", "count"), [(10, 5000), (14, 300), (14, 200_000), (18, 50_000)])
def test_hll_registers_and_estimate_equal_the_librarys(precision, count):
    hashes = np.random.default_rng(count).integers(0, 1 << 40, count)
    fed = hll_sketch(precision, HLL_8, True)
    for item in hashes.tolist():
        fed.update(item)
    registers = Coupons(coupons_of(hashes), precision).registers()
    assert registers.tobytes() == fed.serialize_compact()[40:]
    union = hll_union(precision)
    union.update(fed)
    union.update(fed)
    assert as_sketch(registers).get_estimate() == pytest.approx(union.get_estimate(), rel=1e-9)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 24, 25, 256, 1535, 1537, 2048])
def test_coupons_unite_with_the_librarys_sketch_of_the_same_items_without_growing(count):
    hashes = np.random.default_rng(count).integers(0, 1 << 40, count)
    fed = hll_sketch(14)
    for item in hashes.tolist():
        fed.update(item)
    ours = hll_sketch.deserialize(coupons_as_bytes(np.unique(coupons_of(hashes)), 14))
    union = hll_union(14)
    union.update(ours)
    union.update(fed)
    assert [ours.get_estimate(), union.get_estimate()] == pytest.approx([count] * 2, rel=1e-4 if count < 1536 else 0.02)


@pytest.mark.parametrize("count", [0, 1, 200, 201, 257, 401, 402, 4095, 4096, 1_000_003])
def test_a_kll_of_sorted_values_is_within_its_rank_error_and_takes_more(count):
    values = np.arange(count)
    sketch = kll_floats_sketch.deserialize(sorted_kll(values))
    assert sketch.n == sum(weight for _, weight in sketch) == count
    if count:
        assert (sketch.get_min_value(), sketch.get_max_value()) == (0, count - 1)
        probes = np.linspace(0, count - 1, 50).astype(int).tolist()
        ranks = [sketch.get_rank(probe, True) for probe in probes]
        assert ranks == pytest.approx([(probe + 1) / count for probe in probes], abs=sketch.normalized_rank_error(True))
    sketch.update(np.zeros(5000, np.float32))
    assert kll_floats_sketch.deserialize(sketch.serialize()).n == count + 5000


@pytest.mark.parametrize("count", [0, 1, 2, 77, 200])
def test_a_kll_of_few_values_has_the_librarys_bytes(count):
    values, fed = np.arange(count) * 3, kll_floats_sketch(200)
    fed.update(values[::-1].astype(np.float32))  # It fills its buffer from the end.
    assert sorted_kll(values) == fed.serialize()


def test_the_errors_of_many_klls_cancel():
    merged = kll_floats_sketch(200)
    for part in range(500):
        values = np.append(np.arange(1662), 1662 + part)
        merged.merge(kll_floats_sketch.deserialize(sorted_kll(values)))
    assert merged.get_quantiles([0.1, 0.5, 0.9]) == pytest.approx([166, 831, 1497], abs=1663 * 0.0133)
