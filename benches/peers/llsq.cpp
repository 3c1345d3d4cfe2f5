// A port of kernels/llsq.rs.

#include "common.hpp"

struct Data {
    size_t terms, samples;
};

Data setup(bool large, Floats &x) {
    Data data = large ? Data{48, 1000000} : Data{32, 25000};
    Lcg{5}.append(x, data.terms, -1.0, 1.0);
    return data;
}

static double polynomial(const double *coefficients, size_t terms, double t) {
    double value = 0.0, power = 1.0;
    for (size_t i = 0; i < terms; i++) {
        value += coefficients[i] * power;
        power *= t;
    }
    return value;
}

double objective(const double *x, const Data &data) {
    double spacing = 2.0 / double(data.samples - 1), total = 0.0;
    for (size_t i = 0; i < data.samples; i++) {
        double t = double(i) * spacing - 1.0;
        double residual = polynomial(x, data.terms, t) - std::copysign(1.0, t);
        total += residual * residual;
    }
    return 0.5 * total;
}
