cmocka = dependency('cmocka')

subdir('compiler')
subdir('runtime')
subdir('agent')
subdir('server')
