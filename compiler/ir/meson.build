compiler_sources += files(
  'arena.c',
  'expr.c',
  'fold.c',
  'program.c',
  'stmt.c',
  'type.c',
  'vector.c',
  'verify.c', 'walk.c',
)
