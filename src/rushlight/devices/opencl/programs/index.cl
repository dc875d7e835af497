// Indices become `places`, which are distances in memory. `gather` and `scatter` run only once all are in range.

#define PLACE(element) ((global long *)places_data)[POSITION(places, element)]

// Adds one dimension's share to each place. An index out of range sets the word that follows the last place.
KERNEL locate(const Shape shape, TENSOR(places), TENSOR(indices), long lowest, long size, long stride) {
  const long element = get_global_id(0);
  if (element >= shape.count) return;
  const long index = LOAD(indices, element);
  if (lowest <= index && index < size) {
    PLACE(element) += (index < 0 ? index + size : index) * stride;
  } else {
    ((global long *)places_data)[shape.count] = 1;
  }
}

KERNEL gather(const Shape shape, TENSOR(result), TENSOR(source), TENSOR(places)) {
  const long element = get_global_id(0);
  if (element < shape.count) STORE(result, element, LOAD_AT(source, POSITION(source, element) + PLACE(element)));
}

// A work item makes, in order, all the `length` writes that could meet. So it needs no atomics, the last write
// wins, and sums are those of the CPU.
KERNEL scatter(const Shape shape, TENSOR(target), TENSOR(source), TENSOR(places), long length, long accumulates) {
  const long first = get_global_id(0) * length;
  if (first >= shape.count) return;
  for (long element = first; element < first + length; element++) {
    const long at = POSITION(target, element) + PLACE(element);
    const real value = LOAD(source, element);
    STORE_AT(target, at, accumulates ? LOAD_AT(target, at) + value : value);
  }
}
