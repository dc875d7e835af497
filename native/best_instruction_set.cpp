// Prints this processor's best instruction set, for CMake.
#include <cstdio>

#include "runtime/processor.h"

int main() { std::fputs(rushlight::instruction_sets().front().c_str(), stdout); }
