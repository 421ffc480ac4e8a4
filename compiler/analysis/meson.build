compiler_sources += files(
  'address.c',
  'polynomial.c',
  'range.c',
)
