compiler_sources += files(
  'count.c',
  'extrema.c',
  'hoist.c',
  'induction.c',
  'inline.c',
  'liveness.c',
  'normalize.c',
  'propagate.c',
  'ranges.c',
  'records.c',
  'tidy.c',
)
