test_threads = executable(
  'test_threads', 'test_threads.c', pool_sources,
  include_directories: top_include,
  dependencies: [cmocka, glib, meson.get_compiler('c').find_library('m')],
)
foreach threads : ['1', '2', '7']
  test('threads-' + threads, test_threads, env: { 'WEFT_THREADS': threads }, timeout: 120)
endforeach

test('sim-structures', executable(
  'sim_structures', 'sim_structures.c', sim_standalone_sources,
  include_directories: top_include, dependencies: [cmocka, glib],
))
test(
  'sim-schedule',
  executable('sim_schedule', 'sim_schedule.c', dependencies: [compiler_core, cmocka]),
  env: { 'TARGETS': meson.project_source_root() / 'compiler/targets' },
)

test('rch-model', executable(
  'rch_model', 'rch_model.c', rch_model_sources,
  include_directories: top_include, dependencies: [cmocka, glib],
))

test('opencl-board', executable(
  'opencl_board', 'opencl_board.c',
  objects: opencl_driver.extract_all_objects(recursive: false),
  include_directories: top_include, dependencies: [cmocka, glib],
  link_args: '-Wl,--wrap=poll,--wrap=write',
))

test('cell-runtime', executable(
  'cell_runtime', 'cell_runtime.c',
  include_directories: [top_include, include_directories('../../../runtime/threads')],
  dependencies: [cmocka, glib, meson.get_compiler('c').find_library('m')],
))

test('stream-protocol', executable(
  'stream_protocol', 'stream_protocol.c', '../../../runtime/stream/stream.c',
  include_directories: top_include, dependencies: [cmocka, glib],
))
