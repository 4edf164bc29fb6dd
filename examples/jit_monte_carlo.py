"""The price of a European call option by simulation, against the Black-Scholes formula."""

import math
from statistics import NormalDist

import numpy as np

from cuda.core import jit as cuda
from cuda.core.jit.random import create_xoroshiro128p_states, xoroshiro128p_normal_float64

SPOT, STRIKE, RATE, VOLATILITY, YEARS = 100.0, 105.0, 0.03, 0.2, 1.0
THREADS, PATHS_A_THREAD = 8192, 200


@cuda.jit
def simulate(states, prices):
    thread = cuda.grid(1)
    if thread >= prices.size:
        return
    drift, spread = (RATE - VOLATILITY**2 / 2) * YEARS, VOLATILITY * math.sqrt(YEARS)
    payoff = 0.0
    for _ in range(PATHS_A_THREAD):
        final = SPOT * math.exp(drift + spread * xoroshiro128p_normal_float64(states, thread))
        payoff += max(final - STRIKE, 0.0)
    prices[thread] = math.exp(-RATE * YEARS) * payoff / PATHS_A_THREAD


def black_scholes() -> float:
    spread, cdf = VOLATILITY * math.sqrt(YEARS), NormalDist().cdf
    d1 = (math.log(SPOT / STRIKE) + RATE * YEARS) / spread + spread / 2
    return SPOT * cdf(d1) - STRIKE * math.exp(-RATE * YEARS) * cdf(d1 - spread)


def main() -> None:
    prices = np.empty(THREADS)
    simulate.forall(THREADS)(create_xoroshiro128p_states(THREADS, seed=1), prices)

    error = prices.std() / math.sqrt(THREADS)
    np.testing.assert_allclose(prices.mean(), black_scholes(), atol=min(4 * error, 0.05))
    print(
        f"The price, {prices.mean():.3f} +- {error:.3f} from {cuda.get_current_device().name}, "
        f"matches the formula's {black_scholes():.3f}."
    )


if __name__ == "__main__":
    main()
