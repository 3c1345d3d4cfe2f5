// Strings beside floats in a duplicated argument, and a float's bytes inside a string.
#include <algorithm>
#include <cstring>
#include <map>
#include <sstream>
#include <string>
#include <vector>
#include "check.h"

template <typename Result, typename... Arguments> Result __enzyme_autodiff(void *, Arguments...);
template <typename Result, typename... Arguments> Result __enzyme_fwddiff(void *, Arguments...);

struct Part {
    std::string name, unit;
    double mass, price;
};

static Part part(double mass, double price) { return {"a name too long to lie in its struct", "kg", mass, price}; }

static const std::map<std::string, double> factors{{"kg_factor", 4}};

static double look_up(Part &p) { return factors.at(p.unit + "_factor") * p.mass * p.price; }

static double relabel(Part &p) {
    p.unit = p.name;
    p.name += ", and then longer than the room that it had";
    p.name[0] = p.unit[2];
    return p.mass * p.price;
}

static double list(Part &p) {
    std::vector<Part> parts;
    for (int i = 0; i < 5; i++) {
        parts.push_back(p);
        parts.back().mass *= i;
        parts.back().unit += std::to_string(i);
    }
    std::swap(parts[0], parts[3]);
    parts.erase(parts.begin());
    double total = 0;
    for (Part each : parts) total += each.mass * each.price * (each.unit.back() - '0');
    return total;
}

static double ranked(Part &p) {
    std::swap(p.name, p.unit);
    std::vector<std::string> words{p.name, "z", p.unit};
    std::sort(words.begin(), words.end());
    p.name = words[2];
    return p.mass * p.price * words[1].size();
}

static double report(Part &p) {
    std::ostringstream line;
    line << p.unit << ' ' << p.mass;
    return p.mass * p.price * line.str().size();
}

static double packed(Part &p) {
    double cost = p.mass * p.price, back[3];
    std::string bytes(8, ' ');
    memcpy(&bytes[0], &cost, 8);
    bytes.append((const char *)&p.mass, 8).append((const char *)&p.price, 8);
    std::string(bytes).copy((char *)back, sizeof back);
    return back[0] + back[1] * back[2];
}

// Each function is `factor * mass * price`.
template <double f(Part &)> static void check(const char *what, double factor) {
    Part p = part(2, 3), gradient = part(0, 0);
    __enzyme_autodiff<void>((void *)f, &p, &gradient);
    check_close(what, gradient.mass, factor * 3, 0);
    check_close(what, gradient.price, factor * 2, 0);
    check_close("the shadow's strings follow", gradient.name == p.name && gradient.unit == p.unit, 1, 0);
    Part q = part(2, 3), direction = part(1, 10);
    check_close(what, __enzyme_fwddiff<double>((void *)f, &q, &direction), factor * 23, 0);
}

int main() {
    check<look_up>("look_up", 4);
    check<relabel>("relabel", 1);
    check<list>("list", 1 + 4 + 16);
    check<ranked>("ranked", 2);
    check<report>("report", 4);
    check<packed>("packed", 2);
}
