#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* The energy of a chain of springs that hangs between two hooks, given the heights of its beads. */
double chain_energy(const double *heights, int count, double weight);

#ifdef __cplusplus
}
#endif
