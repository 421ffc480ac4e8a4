compiler_sources += files(
  'access.c', 'call.c', 'carry.c', 'control.c', 'divide.c', 'integer.c', 'interior.c', 'pool.c', 'lanes.c', 'nest.c',
  'pattern.c', 'prepare.c', 'price.c', 'reuse.c', 'shape.c', 'stage.c', 'strip.c', 'timing.c',
  'value.c',
)
