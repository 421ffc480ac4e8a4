compiler_sources += files(
  'cost.c',
  'deferral.c',
  'interior.c',
  'pieces.c',
  'plan.c',
  'report.c',
  'scratch.c',
  'stages.c',
  'taskgraph.c',
  'tasks.c',
  'threads.c',
  'tree.c',
)
