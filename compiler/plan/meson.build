compiler_sources += files(
  'cost.c',
  'deferral.c',
  'pieces.c',
  'plan.c',
  'report.c',
  'stages.c',
  'taskgraph.c',
  'tasks.c',
  'threads.c',
  'tree.c',
)
