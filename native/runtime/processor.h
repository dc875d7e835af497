// The instruction sets that this processor runs. The build asks too, when it compiles only the best.
#pragma once

#include <string>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace rushlight {

// Best first. A name with "+" is that of a small library whose kernels replace some of the library before the "+".
inline std::vector<std::string> instruction_sets() {
#if defined(__aarch64__)
  return {"neon"};
#elif defined(__x86_64__)
  // Older compilers have no names for these three.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx >> 29 & 1;
  const unsigned newer = __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) ? eax : 0;
  const bool has_avx_vnni = newer >> 4 & 1, has_bf16 = newer >> 5 & 1;

  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c;
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  const bool has_vnni = has_avx512 && __builtin_cpu_supports("avx512vnni");
  std::vector<std::string> names;
  if (has_vnni && has_bf16) names.push_back("avx512+vnni+bf16");
  if (has_vnni) names.push_back("avx512+vnni");
  if (has_avx512) names.push_back("avx512");
  if (has_avx2 && has_avx_vnni) names.push_back("avx2+vnni");
  if (has_avx2) names.push_back("avx2");
  names.push_back("baseline");
  return names;
#else
  return {"baseline"};
#endif
}

}  // namespace rushlight
