// Follows a port, and does for its gradient what harness.rs does for Rust's. It performs the task on
// each line of the input, and prints the numbers that result on one line.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

constexpr int MIN_ROUNDS = 7;
constexpr double MIN_SECONDS = 1.5;

using Work = double (*)(const double *, double *, const Data &);

#ifdef CALLERS_SCRATCH
// Enzyme needs a shadow for each buffer that active values pass through.
static Floats buffers[3], shadows[3];

static void prepare(const Data &data) {
    for (int i = 0; i < 3; i++) buffers[i] = shadows[i] = Floats(scratch_lengths(data)[i]);
}

static double wrapped(const double *__restrict x, const Data *__restrict data, double *__restrict a,
                      double *__restrict b, double *__restrict c) {
    return objective_in(x, *data, a, b, c);
}

static double primal(const double *x, double *, const Data &data) {
    return wrapped(x, &data, buffers[0].data(), buffers[1].data(), buffers[2].data());
}

static double gradient(const double *__restrict x, double *__restrict dx, const Data &data) {
    return __enzyme_autodiff<double>(wrapped, enzyme_primal_return, enzyme_dup, x, dx, enzyme_const,
                                     &data, enzyme_dup, buffers[0].data(), shadows[0].data(),
                                     enzyme_dup, buffers[1].data(), shadows[1].data(), enzyme_dup,
                                     buffers[2].data(), shadows[2].data());
}
#else
static void prepare(const Data &) {}

static double wrapped(const double *__restrict x, const Data *__restrict data) {
    return objective(x, *data);
}

static double primal(const double *x, double *, const Data &data) { return wrapped(x, &data); }

static double gradient(const double *__restrict x, double *__restrict dx, const Data &data) {
    return __enzyme_autodiff<double>(wrapped, enzyme_primal_return, enzyme_dup, x, dx, enzyme_const,
                                     &data);
}
#endif

// Volatile, so that no call is inlined into the timing loop or moved out of it.
static Work volatile works[] = {primal, gradient};

static double now() {
    auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(time).count();
}

// The objective, the gradient's value, and half of the gradient that two calls leave.
static Floats results(const Floats &x, const Data &data) {
    Floats dx(x.size());
    works[1](x.data(), dx.data(), data);
    Floats numbers = {works[0](x.data(), nullptr, data), works[1](x.data(), dx.data(), data)};
    for (double d : dx) numbers.push_back(0.5 * d);
    return numbers;
}

// The shortest times of the objective and the gradient in seconds, over interleaved rounds.
static Floats times(const Floats &x, const Data &data) {
    Floats best(2, INFINITY), dx(x.size());
    double begin = now();
    for (int round = 0; round < MIN_ROUNDS || now() - begin < MIN_SECONDS; round++) {
        for (size_t i = 0; i < best.size(); i++) {
            std::fill(dx.begin(), dx.end(), 0.0);
            double start = now();
            works[i](x.data(), dx.data(), data);
            best[i] = std::min(best[i], now() - start);
        }
    }
    return best;
}

// The size comes at run time, so that it is no more a constant here than in Rust.
static void perform_tasks(bool large) {
    Floats x;
    Data data = setup(large, x);
    prepare(data);
    for (char task[16]; std::fgets(task, sizeof task, stdin);) {
        bool is_time = std::strcmp(task, "time\n") == 0;
        for (double number : is_time ? times(x, data) : results(x, data)) {
            std::printf("%.17g ", number);
        }
        std::printf("\n");
        std::fflush(stdout);
    }
}
