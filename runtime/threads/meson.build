# Linked into users' programs. weftcc compiles the sources itself for a sanitizer or a simulator.
pool_sources = files('areas.c', 'cores.c', 'pool.c', 'scratch.c', 'spans.c', 'stack.c', 'tasks.c', 'wait.c')
threads_headers = files('cores.h', 'float_state.h', 'grains.h', 'history.h', 'pages.h', 'pool.h', 'wait.h')
threads_sources = pool_sources + files('claims.c', 'heap.c', 'log.c', 'random.c', 'sort.c', 'streams.c', 'touch.c')

static_library(
  'weft', threads_sources,
  pic: true, gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2', 'debug=false'],
  install: true, install_dir: support_dir,
)
install_data(threads_sources, threads_headers, 'readable.c', install_dir: support_dir / 'threads')
install_data('weft.h', 'weft_merge.h', install_dir: support_dir / 'include')
