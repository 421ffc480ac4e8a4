compiler_dependencies += meson.get_compiler('c').find_library('LLVM-19')

compiler_sources += files(
  'accesses.c', 'description.c', 'flow.c', 'instrument.c', 'llvm.c', 'pipes.c', 'price.c',
  'probes.c', 'schedule.c', 'spe_float.c', 'spe_layout.c', 'spe_programs.c', 'tables.c',
)

# This runs clang through the driver's commands, so it is part of the driver.
simulate_source = files('simulate.c')
