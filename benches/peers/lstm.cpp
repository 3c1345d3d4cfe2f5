// A port of kernels/lstm.rs.

#include "common.hpp"

struct Data {
    size_t layers, width, length;
    Floats initial_hidden, initial_cell, sequence;
};

constexpr size_t UNIT = 8;

Data setup(bool large, Floats &x) {
    Data data = {large ? 4u : 2u, large ? 32u : 14u, large ? 4096u : 512u, {}, {}, {}};
    Lcg rng{3};
    rng.append(x, (UNIT * data.layers + 3) * data.width, -1.0, 1.0);
    rng.append(data.initial_hidden, data.layers * data.width, -0.5, 0.5);
    rng.append(data.initial_cell, data.layers * data.width, -0.5, 0.5);
    rng.append(data.sequence, data.length * data.width, 0.0, 1.0);
    for (double &bit : data.sequence) bit = std::round(bit);
    return data;
}

static double sigmoid(double z) { return 1.0 / (1.0 + std::exp(-z)); }

static void advance(const double *units, double *__restrict hidden, double *__restrict cell,
                    double *__restrict signal, size_t width) {
    for (size_t i = 0; i < width; i++) {
        const double *unit = units + UNIT * i;
        double forget = sigmoid(unit[0] * signal[i] + unit[4]);
        double admit = sigmoid(unit[1] * hidden[i] + unit[5]);
        double emit = sigmoid(unit[2] * signal[i] + unit[6]);
        double change = std::tanh(unit[3] * hidden[i] + unit[7]);
        cell[i] = forget * cell[i] + admit * change;
        hidden[i] = emit * std::tanh(cell[i]);
        signal[i] = hidden[i];
    }
}

Lengths scratch_lengths(const Data &data) {
    return {data.layers * data.width, data.layers * data.width, data.width};
}

double objective_in(const double *x, const Data &data, double *hidden, double *cell, double *signal) {
    size_t layers = data.layers, width = data.width, steps = data.length - 1;
    const double *in_weight = x + UNIT * layers * width;
    const double *out_weight = in_weight + width, *out_bias = out_weight + width;
    for (size_t i = 0; i < layers * width; i++) {
        hidden[i] = data.initial_hidden[i];
        cell[i] = data.initial_cell[i];
    }
    double total = 0.0;
    for (size_t t = 0; t < steps; t++) {
        const double *symbol = &data.sequence[t * width], *target = symbol + width;
        for (size_t i = 0; i < width; i++) signal[i] = in_weight[i] * symbol[i];
        for (size_t layer = 0; layer < layers; layer++) {
            size_t at = layer * width;
            advance(x + UNIT * at, &hidden[at], &cell[at], signal, width);
        }
        for (size_t i = 0; i < width; i++) signal[i] = out_weight[i] * signal[i] + out_bias[i];
        double sum = 0.0, loss = 0.0;
        for (size_t i = 0; i < width; i++) sum += std::exp(signal[i]);
        double normaliser = std::log(2.0 + sum);
        for (size_t i = 0; i < width; i++) loss += target[i] * (normaliser - signal[i]);
        total += loss;
    }
    return total / double(steps * width);
}

double objective(const double *x, const Data &data) {
    size_t size = data.layers * data.width;
    auto hidden = zeros(size), cell = zeros(size), signal = zeros(data.width);
    return objective_in(x, data, hidden.get(), cell.get(), signal.get());
}
