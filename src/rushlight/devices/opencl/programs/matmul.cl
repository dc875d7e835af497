// result = alpha * left @ right + beta * addend, for batches of matrices with any strides.
// A work group makes one TILE x TILE block of the result. It brings DEPTH columns of `left` and rows of `right`
// at a time into local memory, and each of its work items keeps 4 x 4 sums in registers.

#pragma OPENCL FP_CONTRACT ON

#define DEPTH 32
#define JOINED(first, second) first##second
#define FOUR(type) JOINED(type, 4)
#define AT(name, row, column) \
  (name.offset + batch * name.strides[2] + (row) * name.strides[1] + (column) * name.strides[0])

typedef FOUR(REAL) real4;

// Brings in one line of a tile: `count` elements `stride` apart, and then zeros.
void bring(local real *line, global uchar *data, int type, long at, long stride, long count) {
  if (type == REAL_TYPE && count >= DEPTH) {
    for (int k = 0; k < DEPTH; k++) line[k * TILE] = ((global real *)data)[at + k * stride];
  } else {
    for (int k = 0; k < DEPTH; k++) line[k * TILE] = k < count ? load(data, type, at + k * stride) : 0;
  }
}

KERNEL matmul(TENSOR(result), TENSOR(left), TENSOR(right), TENSOR(addend), long rows, long columns, long depth,
              real alpha, real beta) {
  local real left_tile[DEPTH * TILE], right_tile[DEPTH * TILE];
  const long across = (columns + TILE - 1) / TILE, down = (rows + TILE - 1) / TILE, group = get_group_id(0);
  const long batch = group / across / down, top = group / across % down * TILE, side = group % across * TILE;
  const int item = get_local_id(0), line = item % TILE, y = item / (TILE / 4) * 4, x = item % (TILE / 4) * 4;

  real4 sums[4] = {0, 0, 0, 0};
  for (long start = 0; start < depth; start += DEPTH) {
    if (item < TILE) {
      const long count = top + line < rows ? depth - start : 0;
      bring(left_tile + line, left_data, left.type, AT(left, top + line, start), left.strides[0], count);
    } else {
      const long count = side + line < columns ? depth - start : 0;
      bring(right_tile + line, right_data, right.type, AT(right, start, side + line), right.strides[1], count);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    real4 sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;  // short sums first, so that a long one drifts less
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      const real4 a = vload4(0, left_tile + k * TILE + y), b = vload4(0, right_tile + k * TILE + x);
      sum0 += a.s0 * b, sum1 += a.s1 * b, sum2 += a.s2 * b, sum3 += a.s3 * b;
    }
    sums[0] += sum0, sums[1] += sum1, sums[2] += sum2, sums[3] += sum3;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int slot = 0; slot < 16; slot++) {
    const long row = top + y + slot / 4, column = side + x + slot % 4;
    if (row < rows && column < columns) {
      real value = alpha * ((real *)sums)[slot];
      if (beta != 0) value += beta * LOAD_AT(addend, AT(addend, row, column));
      STORE_AT(result, AT(result, row, column), value);
    }
  }
}
