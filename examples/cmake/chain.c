#include "chain.h"

double chain_energy(const double *heights, int count, double weight) {
    double energy = 0, before = 0;
    for (int i = 0; i <= count; i++) {
        double height = i < count ? heights[i] : 0;
        energy += 0.5 * (height - before) * (height - before) + weight * height;
        before = height;
    }
    return energy;
}
