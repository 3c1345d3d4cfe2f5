// flags: -ffast-math
// Objects as duplicated arguments, wrappers around the call, streams, and an exception that gets out.
#include <autodiff.h>
#include <iostream>
#include <list>
#include <map>
#include <stdexcept>
#include <vector>
#include "check.h"

#define CHECK(got, expected) check_close(#got, got, expected, 1e-9)

using Floats = std::vector<double>;

struct Spring {
    virtual ~Spring() = default;
    virtual double energy(double x) const { return stiffness * x * x; }
    double stiffness = 0;
};

struct Stiffening : Spring {
    double energy(double x) const override { return Spring::energy(x) * terms[1]; }
    Floats terms{0, 0};
};

template <typename Function, typename... Arguments> double reverse(Function f, Arguments... arguments) {
    return __enzyme_autodiff<double>(f, arguments...);
}

static double stored(const Spring &spring, double x) {
    if (x < 0) throw std::domain_error("compressed");
    std::cout << "at " << x << std::endl;
    auto stiffening = dynamic_cast<const Stiffening *>(&spring);
    return spring.energy(x) + (stiffening ? stiffening->terms[0] : 0);
}

static Floats squares(Floats x) {
    for (double &it : x) it *= it;
    return x;
}
static void replace(const Floats &x, Floats &out) { out = squares(x); }

static double queue(const double *x, int n) {
    std::map<double, double> sorted;
    std::list<double> taken;
    for (int i = 0; i < n; i++) sorted[x[i]] = x[i] * x[(i + 1) % n];
    for (int i = 0; i < n; i += 2) sorted.erase(x[i]);
    for (auto it = sorted.rbegin(); it != sorted.rend(); ++it) taken.push_front(it->first + it->second);
    double sum = 0;
    for (double it : taken) sum = 0.9 * sum + it;
    return sum;
}

int main() {
    Stiffening spring, shadow;
    spring.stiffness = 2, spring.terms = {1, 5};
    CHECK(reverse(stored, enzyme_dup, &spring, &shadow, enzyme_out, 3.0), 60);
    CHECK(shadow.stiffness, 45), CHECK(shadow.terms[0], 1), CHECK(shadow.terms[1], 18);
    try {
        reverse(stored, enzyme_const, &spring, -1.0);
        return 1;
    } catch (const std::domain_error &) {
    }
    CHECK(__enzyme_autodiff<double>(+[](double x) { return x * x; }, 4.0), 8);

    Floats x{2, 3}, dx{1, 10}, out, dout;
    __enzyme_fwddiff(replace, &x, &dx, &out, &dout);
    CHECK(dout.size(), 2), CHECK(dout[1], 60);

    double many[60], slopes[60] = {};
    for (int i = 0; i < 60; i++) many[i] = 0.1 * (i * 37 % 60) - 2;
    __enzyme_autodiff(queue, many, slopes, 60);
    check_gradient(queue, many, slopes, 60);
}
