// This kernel has a file to itself, since it is compiled again for processors that multiply bfloat16.
#include "matmul.h"

namespace rushlight {
namespace {

const Register matmul_bfloat16("matmul:bfloat16", matmul<BFloat16>);

}  // namespace
}  // namespace rushlight
