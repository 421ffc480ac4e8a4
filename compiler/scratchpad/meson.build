compiler_sources += files(
  'admit.c', 'arithmetic.c', 'family.c', 'footprint.c', 'fusion.c', 'idiom.c', 'machine.c',
  'rewrite.c', 'scratchpad.c', 'shape.c', 'stream.c', 'tiling.c', 'window.c',
)
