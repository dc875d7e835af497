// A launch runs a schedule: kernels bound to the geometry of their operands. Calling it passes only memory.
#pragma once

#include <Python.h>

namespace rushlight {

constexpr int kMaxBuffers = 32;

// make_launch(words, fallback). `Schedule.words` in Python gives the words.
//
// The fallback gets the calls that a kernel cannot take. It is a function of the launch's own arguments, or a tuple
// of a function and its arguments that makes one when it is first needed.
extern PyMethodDef make_launch_function;

}  // namespace rushlight
