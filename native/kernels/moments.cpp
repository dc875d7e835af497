// The two sums that variances and the gradients of normalisations are made of, in one pass and in double:
// of w, and of w * (x - origin). Without w, x - origin stands for it.
//
// Operands: x, w?, origin, the two sums. The first two are [reduced, kept, reduced] or, if the constant
// says so, [kept, reduced, kept], with the last dimension contiguous. The rest are flat.
#include "reduce.h"

namespace rushlight {
namespace {

using Doubles = Vector<double>;

template <class T>
INLINE void add_terms(const T* x, const T* w, Index at, Index lanes, Doubles origin, Doubles& first, Doubles& second) {
  const Doubles centred = keep_first(load_widened(x + at, lanes) - origin, lanes);
  const Doubles weight = w ? load_widened(w + at, lanes) : centred;
  first += weight;
  second += weight * centred;
}

template <class T>
void add_row(const T* x, const T* w, Index count, double origin, double& first, double& second) {
  constexpr Index n = kLanes<double>;
  Doubles firsts[2] = {}, seconds[2] = {};
  Index at = 0;
  for (; at + 2 * n <= count; at += 2 * n) {
    for (const int half : {0, 1}) add_terms(x, w, at + half * n, n, splat(origin), firsts[half], seconds[half]);
  }
  for (; at < count; at += n) add_terms(x, w, at, std::min(n, count - at), splat(origin), firsts[0], seconds[0]);
  first += sum_lanes(firsts[0] + firsts[1]);
  second += sum_lanes(seconds[0] + seconds[1]);
}

template <class T>
bool centred_sums(const Call& call) {
  const Array<const T> x(call, 0), w(call, 1);
  const double* origins = Array<const double>(call, 2).data;
  const bool keeps_last = call.constants[0];
  const Index outer = x.shape[0], middle = x.shape[1], inner = x.shape[2];
  const Index width = keeps_last ? std::min(inner, kColumnBlock) : 1, across = keeps_last ? divide_up(inner, width) : 1;
  const Index jobs = keeps_last ? outer * across : middle, count = keeps_last ? middle : outer * inner;
  // Too few outputs to keep the threads busy: split what is reduced as well.
  const Index parts = jobs >= 16 ? 1 : partial_count(count, 2 * width), kept = keeps_last ? outer * inner : middle;
  const Scratch<double> partial(parts > 1 ? 2 * parts * kept : 0);
  double *firsts = parts > 1 ? partial + 0 : Array<double>(call, 3).data,
         *seconds = parts > 1 ? partial + parts * kept : Array<double>(call, 4).data;

  const auto at = [](const Array<const T>& array, Index i, Index j, Index k) {
    return array ? array.row(i) + j * array.strides[1] + k : nullptr;
  };
  parallel_for(jobs * parts, 2 * count * width / parts, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index job = task / parts, part = task % parts, start = count * part / parts,
                  stop = count * (part + 1) / parts;
      const Index column = job % across * width, place = keeps_last ? job / across * inner + column : job;
      const Index columns = keeps_last ? std::min(width, inner - column) : 1;
      double *first = firsts + part * kept + place, *second = seconds + part * kept + place;
      std::fill_n(first, columns, 0.0);
      std::fill_n(second, columns, 0.0);
      for (Index row = start; keeps_last && row < stop; ++row) {
        const T *line = at(x, job / across, row, column), *weights = at(w, job / across, row, column);
        for_each_vector<double>(columns, VECTOR_LAMBDA(i, lanes) {
          Doubles a = load(first + i, lanes), b = load(second + i, lanes);
          add_terms(line, weights, i, lanes, load(origins + place + i, lanes), a, b);
          store(first + i, a, lanes);
          store(second + i, b, lanes);
        });
      }
      for (Index done = start; !keeps_last && done < stop;) {
        const Index row = done / inner, skipped = done % inner, length = std::min(inner - skipped, stop - done);
        add_row(at(x, row, job, skipped), at(w, row, job, skipped), length, origins[job], *first, *second);
        done += length;
      }
    }
  });
  for (Index i = 0; parts > 1 && i < 2 * kept; ++i) {
    double total = 0;
    for (Index part = 0; part < parts; ++part) total += partial[(i / kept * parts + part) * kept + i % kept];
    Array<double>(call, 3 + i / kept).data[i % kept] = total;
  }
  return true;
}

REGISTER_EVERY_FLOATING(centred_sums);

}  // namespace
}  // namespace rushlight
