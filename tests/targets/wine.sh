#!/bin/sh
# Runs a Windows program under Wine: `wine.sh PROGRAM ARGUMENT…`.
set -e

# Rust's std asks this library for random bytes, and Debian 12's Wine is older than it.
library=$(dirname "$1")/bcryptprimitives.dll
if [ ! -e "$library" ]; then
    x86_64-w64-mingw32-gcc -shared -x c -o "$library.$$" - <<'END'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
END
    mv "$library.$$" "$library"
fi
WINEDEBUG=-all exec wine "$@"
