compiler_sources += files(
  'access.c', 'call.c', 'carry.c', 'chunk.c', 'control.c', 'divide.c', 'integer.c', 'interior.c', 'pool.c', 'lanes.c', 'leader.c', 'nest.c', 'ordered.c',
  'pattern.c', 'prepare.c', 'price.c', 'reuse.c', 'shape.c', 'stage.c', 'straggler.c', 'strip.c', 'timing.c',
  'value.c',
)
