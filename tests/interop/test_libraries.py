"""Real SciPy and matplotlib make of tensors what they make of arrays."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import fft, integrate, interpolate, linalg, ndimage, optimize, signal, sparse, spatial, special

import rushlight as rl
from tests.support.processes import python

RANDOM = np.random.default_rng(0)
ARRAYS = (np.linspace(0.1, 1, 6), RANDOM.random(6), RANDOM.random((6, 6)))
SCIPY = {
    "fft": lambda x, y, m: fft.dct(y),
    "integrate": lambda x, y, m: integrate.simpson(y, x=x),
    "interpolate": lambda x, y, m: interpolate.RectBivariateSpline(x, x, m)(x, x),
    "linalg": lambda x, y, m: linalg.solve(m, y),
    "ndimage": lambda x, y, m: ndimage.gaussian_filter(m, 1),
    "optimize": lambda x, y, m: optimize.curve_fit(lambda t, slope: slope * t, x, y)[0],
    "signal": lambda x, y, m: signal.convolve(x, y),
    "sparse": lambda x, y, m: sparse.csr_array(m) @ y,
    "spatial": lambda x, y, m: spatial.distance.cdist(m, m),
    "special": lambda x, y, m: special.logsumexp(m, 0) + special.beta(x, y),
}


@pytest.mark.parametrize("program", SCIPY.values(), ids=SCIPY)
def test_scipy(program):
    np.testing.assert_allclose(program(*map(rl.tensor, ARRAYS)), program(*ARRAYS), rtol=1e-12)


def test_matplotlib_draws_the_same_picture():
    def picture(x, y, m):
        canvas = FigureCanvasAgg(Figure(dpi=30))
        axes = canvas.figure.add_subplot()
        axes.set_axis_off()
        axes.imshow(m)
        axes.contour(m)
        axes.plot(x, y)
        axes.scatter(x, y, c=y, s=100 * x)
        axes.errorbar(x, y, yerr=x)
        axes.fill_between(x, y, np.exp(y), where=y > 0.2)
        axes.bar(x, y)
        axes.hist(y)
        axes.set_xlim(np.min(x) - 1, np.max(x) + 5)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    expected = picture(*ARRAYS)
    assert expected.std() > 0
    np.testing.assert_array_equal(picture(*map(rl.tensor, ARRAYS)), expected)


def test_nothing_is_loaded_before_it_is_used():
    script = """
import sys, numpy, rushlight
x = rushlight.ones(1)
x += 1
print("rushlight._api.interop" in sys.modules, numpy.sum(numpy.sin(x)).ndim, "scipy" in sys.modules)
"""
    assert python("-c", script).stdout == "False 0 False\n"
