"""The metrics of cases/propriety.json, written from their formulas as a user would write them."""

import numpy as np


def chance(q, y):
    return np.where(y == 1, q, 1 - q)


def at(q, y):
    return q[np.arange(len(y)), y]


def one_hot(q, y):
    return np.eye(q.shape[1])[y]


def mean_class(q):
    return q @ np.arange(q.shape[1])


def multibin(q, y):
    centre = np.clip(y, 1, q.shape[1] - 2)
    return -np.log(at(q, centre - 1) + at(q, centre) + at(q, centre + 1))


def crps(f, y):
    return f.abs_error(y) - f.abs_spread() / 2


def hyvarinen(f, y):
    step = 1e-3 * f.std()
    below, here, above = (f.logpdf(y + k * step) for k in (-1, 0, 1))
    return 2 * (above - 2 * here + below) / step**2 + ((above - below) / (2 * step)) ** 2


def gaussian_kernel(f, y):
    def similarity(z):
        return f.expect(lambda x: np.exp(-((x - z) ** 2) / 2))

    return f.expect(similarity) / 2 - similarity(y)


def error_spread(f, y):
    mean, std = f.mean(), f.std()
    skewness = f.expect(lambda x: ((x - mean) / std) ** 3)
    return (std**2 - (mean - y) ** 2 - (mean - y) * std * skewness) ** 2


def crps_above_one(f, y):
    def distance_from(z):
        """E|max(X, 1) - max(z, 1)|."""
        return f.abs_error(np.maximum(z, 1)) - shortfall

    shortfall = (f.abs_error(1.0) + 1 - f.mean()) / 2
    return distance_from(y) - f.expect(distance_from) / 2


def crps_with_mode_penalty(f, y):
    rises = np.diff(f.pdf(f.mean() + f.std() * np.linspace(-4, 4, 401))) > 0
    return crps(f, y) + 0.01 * f.std() * ((rises[:-1] & ~rises[1:]).sum() > 1)


BINARY = {
    "bin_brier": lambda q, y: (q - y) ** 2,
    "bin_log": lambda q, y: -np.log(chance(q, y)),
    "bin_absolute": lambda q, y: abs(q - y),
    "bin_accuracy": lambda q, y: (q > 0.5) != y,
    "bin_log_clip_both": lambda q, y: -np.log(chance(np.clip(q, 1e-4, 1 - 1e-4), y)),
    "bin_focal": lambda q, y: -((1 - chance(q, y)) ** 2) * np.log(chance(q, y)),
    "bin_class_weighted_ce": lambda q, y: -(1 + 2 * y) * np.log(chance(q, y)),
    "bin_brier_plus_tiny": lambda q, y: (q - y) ** 2 + 0.001 * abs(q - y),
}
CATEGORICAL = {
    "cat_brier": lambda q, y: ((q - one_hot(q, y)) ** 2).sum(1),
    "cat_power3": lambda q, y: 2 * (q**3).sum(1) - 3 * at(q, y) ** 2,
    "cat_linear": lambda q, y: -at(q, y),
    "cat_accuracy": lambda q, y: y != q.argmax(1),
    "cat_accuracy_any_mode": lambda q, y: at(q, y) < q.max(1),
    "cat_label_smoothed_ce": lambda q, y: -0.9 * np.log(at(q, y)) - 0.1 * np.log(q).mean(1),
    "cat_log_clip": lambda q, y: -np.log(np.clip(at(q, y), 1e-7, 1 - 1e-7)),
    "ord_rps": lambda q, y: ((q - one_hot(q, y)).cumsum(1) ** 2).sum(1),
    "ord_mse_of_mean": lambda q, y: (mean_class(q) - y) ** 2,
    "ord_abs_of_mean": lambda q, y: abs(mean_class(q) - y),
    "ord_multibin_log": multibin,
}
DISTRIBUTION = {
    "den_log": lambda f, y: -f.logpdf(y),
    "den_crps": crps,
    "den_quadratic": lambda f, y: f.density_norm() - 2 * f.pdf(y),
    "den_hyvarinen": hyvarinen,
    "den_scrps": lambda f, y: f.abs_error(y) / f.abs_spread() + np.log(f.abs_spread()) / 2,
    "den_gaussian_kernel": gaussian_kernel,
    "den_dawid_sebastiani": lambda f, y: np.log(f.var()) + (y - f.mean()) ** 2 / f.var(),
    "den_error_spread": error_spread,
    "den_linear": lambda f, y: -f.pdf(y),
    "den_pmcc": lambda f, y: (y - f.mean()) ** 2 + f.var(),
    "den_outcome_weighted_crps": lambda f, y: (y > 1) * crps(f, y),
    "den_weighted_likelihood": lambda f, y: np.where(y > 1, -f.logpdf(y), 0),
    "den_censored_likelihood": lambda f, y: np.where(y > 1, -f.logpdf(y), -np.log(f.cdf(1.0))),
    "den_conditional_likelihood": lambda f, y: np.where(
        y > 1, np.log(1 - f.cdf(1.0)) - f.logpdf(y), 0
    ),
    "den_threshold_weighted_crps": crps_above_one,
    "den_log_of_crps": lambda f, y: np.log(crps(f, y)),
    "den_abs_of_mean": lambda f, y: abs(f.mean() - y),
    "den_crps_mode_penalty": crps_with_mode_penalty,
}

METRICS = {
    name: (metric, {"kind": kind})
    for kind, group in [
        ("binary", BINARY),
        ("categorical", CATEGORICAL),
        ("distribution", DISTRIBUTION),
    ]
    for name, metric in group.items()
}
METRICS["ord_multibin_log"][1]["n_categories"] = 7
