compiler_sources += files(
  'filled.c',
  'homing.c',
  'near.c',
  'prefetch.c',
  'uses.c',
)
