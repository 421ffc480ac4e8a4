llvm = declare_dependency(
  compile_args: ['-isystem', llvm_root / 'include'],
  dependencies: meson.get_compiler('c').find_library('LLVM-19'),
)
compiler_dependencies += llvm
compiler_sources += files('outline.c')

# Apart from the rest of the compiler, so that only a change here builds the runtime below again.
instrument_library = static_library(
  'instrument',
  'accesses.c', 'description.c', 'flow.c', 'instrument.c', 'llvm.c', 'pipes.c', 'price.c',
  'probes.c', 'rights.c', 'schedule.c', 'spe_float.c', 'spe_layout.c', 'spe_programs.c', 'split.c',
  'tables.c',
  include_directories: top_include, dependencies: [glib, llvm.partial_dependency(compile_args: true)],
)

# These run clang through the driver's commands, so they are part of the driver.
simulate_sources = files('backend.c', 'prebuilt.c', 'simulate.c')

prebuild = executable(
  'prebuild', 'prebuild.c', simulate_sources, '../driver/process.c', '../ir/arena.c',
  '../ir/names.c', '../ir/print_literal.c', '../oscar/team.c', '../oscar/tokens.c',
  '../oscar/translate.c', '../targets/target.c', '../../runtime/threads/cores.c',
  link_with: instrument_library,
  include_directories: top_include, dependencies: [glib, llvm],
)

# A file that is missing here is compiled with each program.
prebuilt_sources = {
  'host': [pool_sources, host_sources],
  'ps3': [ppe_sources, readable_source, attempt_source, files('../../runtime/threads/spans.c')],
  'scima': [pool_sources, scima_sources, stream_source, readable_source],
  'tile': [pool_sources, tile_source],
  'zynq': [pool_sources, fabric_sources],
}
foreach name, sources : prebuilt_sources
  custom_target(
    input: ['../targets' / name + '.conf', sources], output: name + '.runtime',
    depend_files: sim_headers,
    command: [
      prebuild, '@OUTPUT@', '@INPUT0@', meson.project_source_root() / 'runtime', sources,
      '--', threads_headers, public_headers, stream_headers, ppe_headers, scima_headers,
      tile_parts, team_files, fabric_headers,
    ],
    install: true, install_dir: support_dir / 'sim', install_mode: 'rw-r--r--',
  )
endforeach
