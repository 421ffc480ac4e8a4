foreach name : ['spec', 'form', 'store', 'queue']
  test(
    'server_' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [server_dep, cmocka]),
  )
endforeach
