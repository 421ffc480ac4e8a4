llvm_root = '/usr/lib/llvm-19'
compiler_dependencies += declare_dependency(
  compile_args: ['-isystem', llvm_root / 'include'],
  dependencies: meson.get_compiler('c').find_library('clang-19'),
)

compiler_sources += files(
  'call.c', 'complex.c', 'cursor.c', 'declaration.c', 'front.c', 'initializer.c', 'jump.c',
  'lengths.c', 'loop.c', 'lower.c', 'operator.c', 'place.c', 'scm_pragmas.c', 'sequence.c',
  'source.c', 'statement.c', 'symbols.c', 'types.c', 'usage.c', 'value.c',
)
