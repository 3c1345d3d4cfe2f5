// Follows a port, in the `enzyme-ad` package. That has declared `enzyme::tensor`, `__enzyme_autodiff`
// and most markers by now.
#pragma once

extern "C" int enzyme_primal_return;
using enzyme::__enzyme_autodiff;

#include "harness.hpp"

void serve(enzyme::tensor<float, 1> &done, const enzyme::tensor<float, 1> &large) {
    perform_tasks(large[0] != 0);
    done[0] = 1;
}
