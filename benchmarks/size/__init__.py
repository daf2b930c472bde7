"""The simulated size and power of every test and band."""

import warnings

from . import calibration, differences, of_means, over_time, reliability


def main() -> None:
    print("| Method | Setting | Size | Power |\n|---|---|---|---|")
    previous = None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*not reliable")
        for module in (differences, of_means, over_time, calibration, reliability):
            for method, setting, size, power in module.rows():
                name, previous = method * (method != previous), method
                print(f"| {name} | {setting} | {size:.1%} | {power:.0%} |", flush=True)
