compiler_sources += files(
  'cost.c',
  'pieces.c',
  'plan.c',
  'report.c',
  'stages.c',
  'threads.c',
  'tree.c',
)
