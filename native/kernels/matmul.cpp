#include "matmul.h"

namespace rushlight {
namespace {

REGISTER_FLOATING(matmul);
const Register matmul_float16("matmul:float16", matmul<Float16>);

}  // namespace
}  // namespace rushlight
