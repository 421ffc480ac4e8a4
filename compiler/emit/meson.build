compiler_sources += files(
  'capture.c',
  'edit.c',
  'emission.c',
  'host.c',
  'kernel.c',
)
