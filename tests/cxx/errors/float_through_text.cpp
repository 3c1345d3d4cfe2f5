// The text is read back as a number, whose derivative would be lost.
// error: cannot differentiate the call to
// error: float_through_text.cpp:9
#include <autodiff.h>
#include <cstdlib>
#include <string>

static double square(double x) {
    double y = atof(std::to_string(x).c_str());
    return y * y;
}

int main() { __enzyme_autodiff<double>((void *)square, 3.0); }
