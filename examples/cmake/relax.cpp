// Lets a chain come to rest by gradient descent. Its energy is in a static library, in C.
#include <autodiff.h>

#include <cmath>
#include <cstdio>
#include <vector>

#include "chain.h"

static double energy(const std::vector<double> &heights, double weight) {
    return chain_energy(heights.data(), int(heights.size()), weight);
}

int main() {
    const double weight = 0.1;
    std::vector<double> heights(9);
    for (int step = 0; step < 1000; step++) {
        std::vector<double> gradient(heights.size());
        __enzyme_autodiff(energy, enzyme_dup, &heights, &gradient, enzyme_const, weight);
        for (size_t i = 0; i < heights.size(); i++) heights[i] -= 0.4 * gradient[i];
    }
    // The chain hangs in a parabola.
    const double expected = -weight * 5 * 5 / 2;
    std::printf("the middle bead hangs at %.6f, and should at %.6f\n", heights[4], expected);
    return std::abs(heights[4] - expected) > 1e-9;
}
