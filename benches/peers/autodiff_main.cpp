// Follows a port, under `autodiff-c++`. Its argument is `small` or `large`.

#include <autodiff.h>

#include "harness.hpp"

int main(int, char **arguments) { perform_tasks(std::strcmp(arguments[1], "large") == 0); }
