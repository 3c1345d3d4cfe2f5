// flags: -std=c++17
// Structs of mixed fields that containers and algorithms copy, while the function uses only some fields.
#include <algorithm>
#include <autodiff.h>
#include <deque>
#include <optional>
#include <tuple>
#include <variant>
#include <vector>
#include "check.h"

struct Particle {
    double x;
    int id;
    float mass;
    double v;
    bool is_alive;
};
using Particles = std::vector<Particle>;

static void by_sorting(const Particles &in, Particles &out) {
    Particles copy = in;
    std::sort(copy.begin(), copy.end(), [](Particle a, Particle b) { return a.id > b.id; });
    std::copy(copy.begin(), copy.end(), out.begin());
}

static void by_pushing(const Particles &in, Particles &out) {
    Particles stack;
    for (const Particle &it : in) stack.insert(stack.begin(), it);
    for (size_t i = 0; i < in.size(); i++) out[i] = stack[i];
}

static void by_swapping(const Particles &in, Particles &out) {
    std::copy(in.begin(), in.end(), out.begin());
    std::reverse(out.begin(), out.end());
}

static void by_queue(const Particles &in, Particles &out) {
    std::deque<std::pair<int, std::optional<Particle>>> queue;
    for (const Particle &it : in) queue.emplace_front(it.id, it);
    for (size_t i = 0; i < in.size(); i++) out[i] = *queue[i].second;
}

static void by_visiting(const Particles &in, Particles &out) {
    for (size_t i = 0; i < in.size(); i++) {
        std::variant<size_t, Particle> either = in[i];
        auto place = [&](const auto &it) {
            if constexpr (std::is_class_v<std::decay_t<decltype(it)>>) out[in.size() - 1 - i] = it;
        };
        std::visit(place, either);
    }
}

static Particles particles(double scale) {
    Particles all;
    for (int i = 0; i < 3; i++) all.push_back({scale * (i + 1), i + 1, float(scale * (i + 4)), scale * (i + 7), true});
    return all;
}

static void check_equal(const Particle &got, const Particle &expected, double scale) {
    check_close("x", got.x, scale * expected.x, 1e-12);
    check_close("mass", got.mass, scale * expected.mass, 1e-6);
    check_close("v", got.v, scale * expected.v, 1e-12);
    check_close("id", got.id != 0, 1, 0);
}

// Each function reverses the order.
template <void (*f)(const Particles &, Particles &)> static void check() {
    Particles in = particles(1), out = particles(0), d_in = particles(2), d_out = particles(0);
    __enzyme_fwddiff((void *)f, &in, &d_in, &out, &d_out);
    for (int i = 0; i < 3; i++) check_equal(d_out[i], in[2 - i], 2);
    __enzyme_autodiff((void *)f, &in, &d_in, &out, &d_out);
    for (int i = 0; i < 3; i++) check_equal(d_in[i], in[i], 4), check_equal(d_out[i], in[i], 0);
}

int main() {
    check<by_sorting>();
    check<by_pushing>();
    check<by_swapping>();
    check<by_queue>();
    check<by_visiting>();
}
