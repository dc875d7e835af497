// One pass of a reduction over rows of `length` elements. Each row is dealt out among `parts` work items, and
// their results are the rows of the next pass. The order depends on sizes alone, so results are reproducible.
// The first pass applies TERM to each element `x`. The last applies FINISH to the `total` of `count` elements.

#define PASS \
  const Shape shape, TENSOR(source), TENSOR(values), long rows, long length, long parts, long is_first

#ifdef FINISH
KERNEL total(PASS, long count) {
  const long item = get_global_id(0), row = item / parts;
  if (row >= rows) return;
  real total = 0, lost = 0;
  for (long along = item % parts; along < length; along += parts) {
    const real x = LOAD(source, row * length + along), term = is_first ? TERM : x, sum = total + term;
#if !IS_INTEGER
    const real kept = sum - total;  // Knuth's two-sum finds exactly what the addition rounded away
    lost += (total - (sum - kept)) + (term - kept);
#endif
    total = sum;
  }
  if (lost - lost == 0) total += lost;  // it is NaN once the total is infinite
  STORE_AT(values, values.offset + item, parts == 1 ? FINISH : total);
}
#endif

#ifdef BEATS
// Finds the first NaN, or else the first element that no other BEATS, and its index.
KERNEL extreme(PASS, global const long *source_indices, global long *indices) {
  const long item = get_global_id(0), row = item / parts;
  if (row >= rows) return;
  real best = 0;
  long best_index = -1;
  for (long along = item % parts; along < length; along += parts) {
    const real x = LOAD(source, row * length + along), term = is_first ? TERM : x;
    const long index = is_first ? along : source_indices[row * length + along];
    const bool is_nan = term != term, ties = term == best || (is_nan && best != best);
    if (best_index < 0 || (ties ? index < best_index : is_nan || term BEATS best)) best = term, best_index = index;
  }
  STORE_AT(values, values.offset + item, best);
  indices[item] = best_index;
}
#endif
