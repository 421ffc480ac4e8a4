# The compiler's memory lasts until it exits, so leaks are not looked for.
test(
  'front', executable('test_front', 'test_front.c', dependencies: [compiler_core, cmocka]),
  env: ['ASAN_OPTIONS=detect_leaks=0'],
)
test('fusion', executable('test_fusion', 'test_fusion.c', dependencies: [compiler_core, cmocka]))
