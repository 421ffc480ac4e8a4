project(
  'weft', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'],
)

add_project_arguments(
  '-D_GNU_SOURCE', '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  language: 'c',
)

# Includes are written from the top of the tree: "compiler/ir/expr.h".
top_include = include_directories('.')

# The programs find their runtime, target files and pages here, as ../lib/weft from bin/.
support_dir = 'lib' / 'weft'

glib = dependency('glib-2.0', include_type: 'system')
jansson = dependency('jansson', include_type: 'system')

subdir('api')
if get_option('client_only')
  subdir_done()
endif
subdir('runtime')
subdir('compiler')
subdir('agent')
subdir('server')
subdir('tests/unit')
