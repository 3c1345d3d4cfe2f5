// A port of kernels/heat.rs.

#include <utility>

#include "common.hpp"

struct Data {
    size_t side, steps;
    double dt, beta;
    Floats observed;
};

Data setup(bool large, Floats &x) {
    Data data = {large ? 256u : 64u, large ? 300u : 60u, 0.1, 0.5, {}};
    Lcg rng{9};
    rng.append(x, (data.side - 2) * (data.side - 2), 0.0, 1.5);
    rng.append(data.observed, data.side * data.side, 0.0, 1.0);
    return data;
}

static double flux(double here, double there, double beta) {
    double mean = 0.5 * (here + there);
    return (1.0 + beta * mean * mean) * (there - here);
}

static void step(const double *u, double *__restrict next, const Data &data) {
    size_t side = data.side;
    double dt = data.dt, beta = data.beta;
    for (size_t i = 1; i < side - 1; i++) {
        const double *row = u + i * side, *above = row - side, *below = row + side;
        for (size_t j = 1; j < side - 1; j++) {
            double inflow = flux(row[j], row[j - 1], beta) + flux(row[j], row[j + 1], beta) +
                            flux(row[j], above[j], beta) + flux(row[j], below[j], beta);
            next[i * side + j] = row[j] + dt * inflow;
        }
    }
}

double objective(const double *x, const Data &data) {
    size_t side = data.side;
    auto first = zeros(side * side), second = zeros(side * side);
    double *u = first.get(), *next = second.get();
    // A loop, because Enzyme cannot tell what type `std::copy_n` copies here.
    for (size_t i = 0; i < side - 2; i++) {
        for (size_t j = 0; j < side - 2; j++) u[(i + 1) * side + 1 + j] = x[i * (side - 2) + j];
    }
    for (size_t t = 0; t < data.steps; t++) {
        step(u, next, data);
        std::swap(u, next);
    }
    double total = 0.0;
    for (size_t at = 0; at < side * side; at++) {
        double miss = u[at] - data.observed[at];
        total += miss * miss;
    }
    return 0.5 * total;
}
