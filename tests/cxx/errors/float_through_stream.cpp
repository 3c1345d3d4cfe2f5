// The stream gives the bytes back, and their derivative would be lost.
// error: cannot differentiate the call to `std::ostream::write`
// error: float_through_stream.cpp:10
#include <autodiff.h>
#include <cstring>
#include <sstream>

static double square(double x) {
    std::ostringstream bytes;
    bytes.write((const char *)&x, sizeof x);
    double y;
    memcpy(&y, bytes.str().data(), sizeof y);
    return y * y;
}

int main() { __enzyme_autodiff<double>((void *)square, 3.0); }
