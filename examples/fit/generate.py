"""Prints spectrum.csv: a synthetic emission line with seeded Gaussian noise, not a measurement."""

import math
import random

HEIGHT, CENTRE, WIDTH, BACKGROUND = 120.0, 656.3, 1.8, 15.0
NOISE = 3.0


def main() -> None:
    generator = random.Random(1)
    print("wavelength,intensity")
    for index in range(81):
        wavelength = 646.0 + 0.25 * index
        peak = HEIGHT * math.exp(-0.5 * ((wavelength - CENTRE) / WIDTH) ** 2)
        print(f"{wavelength:.2f},{generator.gauss(BACKGROUND + peak, NOISE):.2f}")


if __name__ == "__main__":
    main()
