// What every program starts with. A program calculates in one type, `real`, which is float, double or long.
// Its operands' dtypes, sizes, strides and offsets are arguments, so that it is compiled only once.

#if HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

typedef REAL real;

// The innermost dimension comes first.
typedef struct {
  long count, rank, sizes[MAX_RANK];
} Shape;

typedef struct {
  long type, offset, strides[MAX_RANK];
} Layout;

#define KERNEL kernel __attribute__((reqd_work_group_size(WORK_GROUP, 1, 1))) void
#define TENSOR(name) global uchar *name##_data, const Layout name
#define LOAD_AT(name, at) load(name##_data, name.type, at)
#define STORE_AT(name, at, value) store(name##_data, name.type, at, value)

// These count the elements of `shape` in row-major order.
#define POSITION(name, element) position(&shape, &name, element)
#define LOAD(name, element) LOAD_AT(name, POSITION(name, element))
#define STORE(name, element, value) STORE_AT(name, POSITION(name, element), value)

// The steps are written out, since Mesa's Rusticl crashes where a variable indexes an argument that is a struct.
#define STEP(dim)                                                                                \
  if (dim + 1 >= shape->rank || dim + 1 == MAX_RANK) return at + (long)element * layout->strides[dim]; \
  outer = element / shape->sizes[dim];                                                           \
  at += (long)(element - outer * shape->sizes[dim]) * layout->strides[dim];                      \
  element = outer;

long position(const Shape *shape, const Layout *layout, ulong element) {
  long at = layout->offset;
  ulong outer;
  STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
  return at;
}

// As on the CPU, NaN and what is out of range become the lowest long, and narrower integers then wrap.
#define TRUNCATED(value) (fabs(value) < 0x1p63f ? (long)(value) : LONG_MIN)
#if IS_INTEGER
#define FROM_FLOATING(value) TRUNCATED(value)
#define TO_INTEGER(value) (value)
#else
#define FROM_FLOATING(value) (value)
#define TO_INTEGER(value) TRUNCATED(value)
#endif

#define ELEMENT(type) ((global type *)data)[at]

real load(global uchar *data, int type, long at) {
  if (type == REAL_TYPE) return ELEMENT(real);
  switch (type) {
    case TYPE_BOOL: return ELEMENT(uchar) != 0;
    case TYPE_UINT8: return ELEMENT(uchar);
    case TYPE_UINT16: return ELEMENT(ushort);
    case TYPE_UINT32: return ELEMENT(uint);
    case TYPE_INT8: return ELEMENT(char);
    case TYPE_INT16: return ELEMENT(short);
    case TYPE_INT32: return ELEMENT(int);
    case TYPE_INT64: return ELEMENT(long);
    case TYPE_FLOAT16: return FROM_FLOATING(vload_half(at, (global half *)data));
    case TYPE_BFLOAT16: return FROM_FLOATING(as_float((uint)ELEMENT(ushort) << 16));
    case TYPE_FLOAT32: return FROM_FLOATING(ELEMENT(float));
#if HAS_DOUBLE
    case TYPE_FLOAT64: return FROM_FLOATING(ELEMENT(double));
#endif
    default: return at;  // a ramp has no memory: each element is its own position
  }
}

ushort to_bfloat16(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void store(global uchar *data, int type, long at, real value) {
  if (type == REAL_TYPE) {
    ELEMENT(real) = value;
    return;
  }
  switch (type) {
    case TYPE_BOOL: ELEMENT(uchar) = value != 0; break;
    case TYPE_UINT8: case TYPE_INT8: ELEMENT(uchar) = TO_INTEGER(value); break;
    case TYPE_UINT16: case TYPE_INT16: ELEMENT(ushort) = TO_INTEGER(value); break;
    case TYPE_UINT32: case TYPE_INT32: ELEMENT(uint) = TO_INTEGER(value); break;
    case TYPE_INT64: ELEMENT(long) = TO_INTEGER(value); break;
    case TYPE_FLOAT16: vstore_half_rte((float)value, at, (global half *)data); break;
    case TYPE_BFLOAT16: ELEMENT(ushort) = to_bfloat16(value); break;
    case TYPE_FLOAT32: ELEMENT(float) = value; break;
#if HAS_DOUBLE
    case TYPE_FLOAT64: ELEMENT(double) = value; break;
#endif
  }
}
