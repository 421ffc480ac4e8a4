compiler_sources += files(
  'arena.c',
  'expr.c',
  'fold.c',
  'print.c',
  'print_expr.c',
  'print_name.c',
  'print_type.c',
  'program.c',
  'stmt.c',
  'type.c',
  'vector.c',
  'verify.c', 'walk.c',
)
