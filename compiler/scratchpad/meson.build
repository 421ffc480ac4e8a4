compiler_sources += files(
  'admit.c', 'arithmetic.c', 'calls.c', 'code_size.c', 'family.c', 'footprint.c', 'frame.c',
  'fusion.c', 'idiom.c', 'jam.c', 'keep.c', 'loops.c', 'machine.c', 'register_operations.c',
  'registers.c', 'rewrite.c', 'scratchpad.c', 'shape.c', 'stream.c', 'tiling.c', 'trial.c',
  'window.c', 'chains.c', 'journal.c', 'mirrors.c', 'counters.c', 'signs.c',
)
compiler_sources += files(
  'census.c', 'census_misses.c', 'census_strides.c', 'census_sweeps.c', 'cursors.c',
  'directive_checks.c', 'directives.c', 'pages.c', 'residence.c',
)
