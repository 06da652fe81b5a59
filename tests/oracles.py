"""Independent references that several test files share."""

import numpy as np


def numeric_gradient(f, array, step=1e-6):
    """Central differences of f() with respect to each cell of the array."""
    gradient = np.zeros(array.shape)
    for cell in np.ndindex(array.shape):
        value = array[cell]
        array[cell] = value + step
        above = f()
        array[cell] = value - step
        gradient[cell] = (above - f()) / (2 * step)
        array[cell] = value
    return gradient


def close(got, wanted, tolerance=1e-9):
    assert np.shape(got) == np.shape(wanted)
    np.testing.assert_allclose(np.asarray(got), np.asarray(wanted), rtol=tolerance, atol=tolerance)


def damaged_copies(data, rng, count):
    """The bytes cut short, with some changed, with a run removed, or with a digit made huge."""
    for number in range(count):
        copy, place = bytearray(data), int(rng.integers(len(data)))
        if number % 4 == 0:
            del copy[place:]
        elif number % 4 == 1:
            for spot in rng.integers(len(data), size=rng.integers(1, 6)):
                copy[spot] = rng.integers(256)
        elif number % 4 == 2:
            del copy[place : place + int(rng.integers(1, 40))]
        else:
            place = int(rng.integers(min(len(data), 200)))
            copy[place:place] = b"9" * int(rng.integers(1, 12))
        yield bytes(copy)
