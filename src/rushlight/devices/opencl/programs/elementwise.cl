// One work item for each element. PARAMETERS, LOADS and STORES are written from scalar expressions.

KERNEL elementwise(const Shape shape, PARAMETERS) {
  const long element = get_global_id(0);
  if (element >= shape.count) return;
  LOADS
  STORES
}
