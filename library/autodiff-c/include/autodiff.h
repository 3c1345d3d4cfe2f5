/* Declares the calls that `autodiff-cc` and `autodiff-c++` replace with derivatives. */
#ifndef AUTODIFF_H
#define AUTODIFF_H

#ifdef __cplusplus
extern "C" {
#endif

/* Each of these speaks of the argument that follows it. */
extern int enzyme_const;      /* It has no derivative. */
extern int enzyme_out;        /* The call returns its gradient. */
extern int enzyme_dup;        /* Its shadow follows, one for each direction. */
extern int enzyme_dupnoneed;  /* The same. */
extern int enzyme_dupv;       /* A stride in bytes, the pointer and its first shadow follow. */
extern int enzyme_dupnoneedv; /* The same. */

/* These speak of the whole call, and come straight after the function. */
extern int enzyme_width;            /* The number of directions follows. */
extern int enzyme_primal_return;    /* The result starts with the function's value. */
extern int enzyme_const_return;     /* The function's value has no derivative. */
extern int enzyme_runtime_activity; /* Changes nothing. */
extern int enzyme_strong_zero;      /* Changes nothing. */

#ifdef __cplusplus
}

/* Reverse mode and forward mode. `Result` is `void`, a float or a struct of floats. */
template <typename Result = void, typename... Arguments> Result __enzyme_autodiff(Arguments...);
template <typename Result = void, typename... Arguments> Result __enzyme_fwddiff(Arguments...);
#else
/* Reverse mode and forward mode. For another result, declare a name with any suffix. */
double __enzyme_autodiff(void *function, ...);
double __enzyme_fwddiff(void *function, ...);
#endif

#endif
