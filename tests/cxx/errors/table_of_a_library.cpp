// The virtual functions of this class are in the C++ library, and so is their table.
// error: cannot differentiate the call
// error: table_of_a_library.cpp:9
#include <autodiff.h>
#include <sstream>

static double square(double x) {
    std::stringbuf bytes;
    bytes.sputn((const char *)&x, sizeof x), bytes.sgetn((char *)&x, sizeof x);
    return x * x;
}

int main() { __enzyme_autodiff<double>((void *)square, 3.0); }
