// A port of kernels/nbody.rs.

#include "common.hpp"

struct Data {
    size_t atoms;
    double epsilon, sigma, cutoff;
};

Data setup(bool large, Floats &x) {
    size_t side = large ? 19 : 9, atoms = side * side * side;
    Lcg rng{8};
    for (size_t i = 0; i < atoms; i++) {
        for (size_t site : {i % side, i / side % side, i / (side * side)}) {
            x.push_back(1.15 * double(site) + rng.uniform(-0.08, 0.08));
        }
    }
    return {atoms, 0.8, 1.0, 4.0};
}

static double pair_energy(double r2, const Data &data) {
    double s2 = data.sigma * data.sigma / r2, s6 = s2 * s2 * s2;
    return 4.0 * data.epsilon * s6 * (s6 - 1.0);
}

double objective(const double *x, const Data &data) {
    double cutoff2 = data.cutoff * data.cutoff, shift = pair_energy(cutoff2, data), energy = 0.0;
    for (size_t i = 0; i < data.atoms; i++) {
        const double *a = x + 3 * i;
        for (size_t j = 0; j < i; j++) {
            const double *b = x + 3 * j;
            double r[] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
            double r2 = r[0] * r[0] + r[1] * r[1] + r[2] * r[2];
            if (r2 < cutoff2) energy += pair_energy(r2, data) - shift;
        }
    }
    return energy;
}
