// A port of kernels/gmm.rs.

#include "common.hpp"

struct Data {
    size_t dim, components, count;
    Floats points;
    double wishart_gamma, wishart_m, constant;
};

static size_t triangle(size_t dim) { return dim * (dim - 1) / 2; }

Data setup(bool large, Floats &x) {
    size_t dim = large ? 32 : 10, components = large ? 50 : 25, count = large ? 3000 : 400;
    Lcg rng{1};
    rng.append(x, components, -1.0, 1.0);
    rng.append(x, components * dim, -1.0, 1.0);
    rng.append(x, components * dim, -0.5, 0.5);
    rng.append(x, components * triangle(dim), -0.3, 0.3);
    Floats points;
    rng.append(points, count * dim, -1.0, 1.0);

    size_t m = 2, freedom = dim + m + 1;
    double gamma = 1.5, ln_multigamma = 0.5 * double(triangle(dim)) * std::log(M_PI);
    for (size_t j = 0; j < dim; j++) ln_multigamma += std::lgamma(0.5 * double(freedom - j));
    double ln_scale = double(freedom * dim) * std::log(gamma / std::sqrt(2.0));
    double constant = double(components) * (ln_scale - ln_multigamma) -
                      0.5 * double(count * dim) * std::log(2.0 * M_PI);
    return {dim, components, count, points, gamma, double(m), constant};
}

static double sum(const double *v, size_t len) {
    double total = 0.0;
    for (size_t i = 0; i < len; i++) total += v[i];
    return total;
}

static double squared_norm(const double *v, size_t len) {
    double total = 0.0;
    for (size_t i = 0; i < len; i++) total += v[i] * v[i];
    return total;
}

static double log_sum_exp(const double *v, size_t len) {
    double max = -INFINITY, total = 0.0;
    for (size_t i = 0; i < len; i++) max = std::fmax(max, v[i]);
    for (size_t i = 0; i < len; i++) total += std::exp(v[i] - max);
    return max + std::log(total);
}

static void add_scaled(double *__restrict out, double scale, const double *v, size_t len) {
    for (size_t i = 0; i < len; i++) out[i] += scale * v[i];
}

struct Mixture {
    size_t dim;
    const double *log_weights, *means, *lower, *diagonals, *log_determinants;

    double score(size_t k, const double *point, double *__restrict centred,
                 double *__restrict whitened) const {
        for (size_t i = 0; i < dim; i++) {
            centred[i] = point[i] - means[k * dim + i];
            whitened[i] = diagonals[k * dim + i] * centred[i];
        }
        const double *column = lower + k * triangle(dim);
        for (size_t j = 0; j < dim - 1; j++) {
            add_scaled(whitened + j + 1, centred[j], column, dim - 1 - j);
            column += dim - 1 - j;
        }
        return log_weights[k] + log_determinants[k] - 0.5 * squared_norm(whitened, dim);
    }
};

Lengths scratch_lengths(const Data &data) { return {data.dim, data.dim, data.components}; }

double objective_in(const double *x, const Data &data, double *centred, double *whitened,
                    double *scores) {
    size_t dim = data.dim, components = data.components, size = components * dim;
    const double *means = x + components, *log_diagonals = means + size;
    const double *lower = log_diagonals + size;
    auto diagonals = zeros(size), log_determinants = zeros(components);
    for (size_t i = 0; i < size; i++) diagonals[i] = std::exp(log_diagonals[i]);
    for (size_t k = 0; k < components; k++) log_determinants[k] = sum(log_diagonals + k * dim, dim);
    Mixture mixture = {dim, x, means, lower, diagonals.get(), log_determinants.get()};

    double total = 0.0;
    for (size_t n = 0; n < data.count; n++) {
        for (size_t k = 0; k < components; k++) {
            scores[k] = mixture.score(k, &data.points[n * dim], centred, whitened);
        }
        total += log_sum_exp(scores, components);
    }
    double frobenius =
        squared_norm(diagonals.get(), size) + squared_norm(lower, components * triangle(dim));
    double log_prior = data.wishart_m * sum(log_determinants.get(), components) -
                       0.5 * data.wishart_gamma * data.wishart_gamma * frobenius;
    return total - double(data.count) * log_sum_exp(x, components) + log_prior + data.constant;
}

double objective(const double *x, const Data &data) {
    auto centred = zeros(data.dim), whitened = zeros(data.dim), scores = zeros(data.components);
    return objective_in(x, data, centred.get(), whitened.get(), scores.get());
}
