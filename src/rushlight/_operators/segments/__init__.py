"""Dense operators on packed components, to which ragged batches lower.

Note [Segments]
`offsets` cuts the first dimension of a tensor into B segments: it is a 1-D int64 tensor of B + 1
entries that run from 0 to the number of rows and never fall. A `table` has an int64 row for each
strided block of a flat buffer. Both are data, so no plan depends on their values and every kernel
checks them: a native one declines, and the reference says what is wrong.
"""
