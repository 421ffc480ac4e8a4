example_boards = []
foreach name : ['local', 'ps3', 'tile', 'zynq']
  example_boards += files(meson.project_source_root() / 'deploy/boards' / name + '.conf')
endforeach

foreach name : ['compare', 'config', 'cpus', 'documents', 'files']
  test(
    'agent_' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [agent_dep, cmocka]),
    args: name == 'config' ? example_boards : [],
  )
endforeach
