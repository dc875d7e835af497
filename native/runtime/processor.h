// The instruction sets that this processor runs. The build asks too, when it compiles only the best.
#pragma once

#include <string>
#include <vector>

namespace rushlight {

// Best first.
inline std::vector<std::string> instruction_sets() {
#if defined(__aarch64__)
  return {"neon"};
#elif defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return {"baseline"};
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (!has_avx512) return {"avx2", "baseline"};
  return {"avx512", "avx2", "baseline"};
#else
  return {"baseline"};
#endif
}

}  // namespace rushlight
