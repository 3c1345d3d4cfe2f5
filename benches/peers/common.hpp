// What the ports share. Each defines `Data`, `setup` and `objective` as its Rust kernel does, with
// the same operations in the same order. A pointer is `__restrict` where Rust has `&mut`.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

using std::size_t;
using Floats = std::vector<double>;
// Of the three buffers that `objective_in` takes, if the port has that.
using Lengths = std::array<size_t, 3>;

// Scratch memory. Enzyme would leak a `std::vector`, whose pointer may be null, and pay for that.
inline std::unique_ptr<double[]> zeros(size_t len) { return std::make_unique<double[]>(len); }

struct Lcg {
    std::uint64_t state;

    double uniform(double low, double high) {
        state = state * 6364136223846793005u + 1;
        return low + (high - low) * double(state >> 11) / double(std::uint64_t(1) << 53);
    }

    void append(Floats &out, size_t len, double low, double high) {
        for (size_t i = 0; i < len; i++) out.push_back(uniform(low, high));
    }
};
