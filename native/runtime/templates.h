// Makes the plan for new sizes from a template, which Python traced at other sizes. See Note [Templates].
#pragma once

#include <nanobind/nanobind.h>

namespace rushlight {

constexpr int kMaxRegisters = 4096;
constexpr int kMaxObjects = 512;

// Gives the function from a key to its plan, which it also stores in `plans` if the key recurs.
//
// `templates` maps the hash of a signature to templates. `exact` has a byte for each part of a key, which is 1 if its
// ints count by value. If no template fits, the plan is `in_python(key, signature)`, where a key that templates
// cannot describe has the signature None. `account(tables, keys, nbytes)` is told of the stored plans, in batches.
nanobind::object make_planner(nanobind::dict plans, nanobind::dict templates, nanobind::bytes exact,
                              nanobind::object in_python, nanobind::object account);

}  // namespace rushlight
