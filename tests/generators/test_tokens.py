import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rareflow.features.ragged import Ragged
from rareflow.features.sequences import STEP
from rareflow.generators.tokens import Vocabulary

lengths = st.integers(-18_432, 18_432).filter(bool) | st.sampled_from([517, -1])
steps = st.tuples(lengths, st.floats(0, 100), st.integers(20, 23), st.just(5))


@given(st.lists(st.lists(steps, min_size=1, max_size=8), min_size=1, max_size=8))
def test_tokens_keep_direction_and_type_and_recurring_lengths_exactly(sessions):
    real = Ragged.of([np.array(each, STEP) for each in sessions])
    vocabulary = Vocabulary.from_weights(Vocabulary.fit(real).to_weights())
    tokens = Ragged(vocabulary.encode(real.values), real.counts)
    again = vocabulary.decode(tokens, np.random.default_rng(0)).values
    assert np.array_equal(again["type"], real.values["type"])
    assert np.allclose(again["length"] / real.values["length"], 1, atol=0.1)
    for length in (517, -1):
        if sum(length in each["length"] for each in real) >= 3:
            assert np.all(again["length"][real.values["length"] == length] == length)
