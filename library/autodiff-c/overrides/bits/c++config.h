// Has libstdc++ compile `std::string` with the program, as it does from C++20 on, so that the engine
// sees what its members move.

#include_next <bits/c++config.h>

#if _GLIBCXX_EXTERN_TEMPLATE > 0
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE -1
#endif
