// Copies of matrices, with zeros on one side of a diagonal.
#include <cstring>

#include "kernel.h"

namespace rushlight {
namespace {

// Operands: input and output [matrices, rows, columns]. Constants: an element's size, the diagonal, and whether what
// lies above it is kept.
bool triangle(const Call& call) {
  const Array<char> input(call, 0), output(call, 1);
  const Index size = call.constants[0], rows = input.shape[1], columns = input.shape[2];
  const bool is_upper = call.constants[2];
  const Index diagonal = std::clamp(call.constants[1], -rows - 1, columns + 1);
  parallel_for(input.shape[0] * rows, columns / 2 + 16, [&](Index begin, Index end) {
    for (Index job = begin; job < end; ++job) {
      const char* from = input.data + input.offset(2, job) * size;
      char* to = output.data + job * columns * size;
      const Index left = std::clamp<Index>(job % rows + diagonal + !is_upper, 0, columns) * size;
      const Index right = columns * size - left;
      is_upper ? std::memset(to, 0, left) : std::memcpy(to, from, left);
      is_upper ? std::memcpy(to + left, from + left, right) : std::memset(to + left, 0, right);
    }
  });
  return true;
}

const Register entry("triangle", triangle);

}  // namespace
}  // namespace rushlight
