compiler_dependencies += dependency('isl', include_type: 'system')
compiler_sources += files(
  'affine.c',
  'codegen.c',
  'contraction.c',
  'copies.c',
  'dependences.c',
  'extract.c',
  'group.c',
  'model.c',
  'product.c',
  'product_shape.c',
  'references.c',
  'simplify.c',
  'storage.c',
  'sweep.c',
  'widen.c',
)
