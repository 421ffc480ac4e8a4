executable(
  'weft',
  'arguments.c', 'ci.c', 'diff.c', 'explain.c', 'farm.c', 'follow.c', 'jobs.c', 'local.c', 'main.c',
  'output.c', 'request.c', 'session.c', 'summary.c', 'sweep.c',
  dependencies: client, install: true,
)
install_man('weft.1')
install_data('weft.bash', rename: 'weft', install_dir: get_option('datadir') / 'bash-completion/completions')
