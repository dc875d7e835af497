// Checks thousands of Python containers at once, for the guards of a compiled function.
#pragma once

#include <Python.h>

namespace rushlight {

// same_items(containers, expected, anything), with two tuples of one length.
//
// Whether each list holds the very objects in its tuple, and each dict the very keys and values, in turn. `anything`
// there matches any object. Any other container must be empty.
extern PyMethodDef same_items_function;

}  // namespace rushlight
