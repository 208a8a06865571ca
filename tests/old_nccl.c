/* All that the library may use of an NCCL that is too old. */
int ncclGetVersion(int* version) { /* NOLINT(readability-identifier-naming) */
  *version = 21701;
  return 0;
}
