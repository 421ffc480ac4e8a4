# Linked into users' programs. weftcc compiles the sources itself for a sanitizer.
pool_sources = files('areas.c', 'cores.c', 'pool.c', 'scratch.c', 'spans.c', 'stack.c', 'tasks.c', 'wait.c')
threads_headers = files('cores.h', 'float_state.h', 'grains.h', 'history.h', 'pages.h', 'pool.h', 'wait.h')
public_headers = files('weft.h', 'weft_merge.h')
readable_source = files('readable.c')
attempt_source = files('attempt.c')
host_sources = attempt_source + files('log.c', 'race.c', 'sort.c', 'touch.c')
threads_sources = pool_sources + host_sources + files('claims.c', 'heap.c', 'random.c', 'streams.c')

static_library(
  'weft', threads_sources,
  pic: true, gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2', 'debug=false'],
  install: true, install_dir: support_dir,
)
install_data(threads_sources, threads_headers, readable_source, install_dir: support_dir / 'threads')
install_data(public_headers, install_dir: support_dir / 'include')
