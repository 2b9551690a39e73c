"""Counts the Lorenz recordings in which PySINDy finds the exact terms, at its best tuning.

Usage: pysindy_fit.py DATA.csv DEGREE. The columns are t, x, y and z, and each recording
starts at t = 0. The smoothing window and STLSQ's threshold are tuned against the truth, one pair
for all recordings. Prints the version, the count and the tuning, one line each.
"""

import sys
import warnings
from collections import Counter
from importlib.metadata import version

import numpy as np
import pysindy  # type: ignore[import-untyped]

TRUTH = [{"x", "y"}, {"x", "y", "x z"}, {"z", "x y"}]
# Samples of the Savitzky-Golay filter. The default is 11.
WINDOWS = (11, 7, 15, 21, 31)
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def main(path: str, degree: int) -> None:
    data = np.loadtxt(path, delimiter=",", skiprows=1)
    print(f"PySINDy {version('pysindy')}", flush=True)
    # A threshold that removes every term is part of the search.
    warnings.simplefilter("ignore")
    exact: Counter[tuple[int, float]] = Counter()
    for recording in np.split(data, np.flatnonzero(data[:, 0] == 0)[1:]):
        for window in WINDOWS:
            smoother = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": window})
            slopes = smoother(recording[:, 1:], recording[1, 0])
            library = pysindy.PolynomialLibrary(degree=degree)
            terms = np.asarray(library.fit_transform(smoother.smoothed_x_))
            names = np.array(library.get_feature_names(["x", "y", "z"]))
            for threshold in THRESHOLDS:
                fit = pysindy.STLSQ(threshold=threshold).fit(terms, np.asarray(slopes))
                exact[window, threshold] += [set(names[row != 0]) for row in fit.coef_] == TRUTH
    (window, threshold), count = exact.most_common(1)[0]
    ties = sum(other == count for other in exact.values())
    print(count)
    print(f"window {window}, threshold {threshold} ({ties} of {len(exact)} tie)")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
