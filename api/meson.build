libm = meson.get_compiler('c').find_library('m')

api_sources = files('cflags.c', 'digest.c', 'spec.c', 'text.c')
api_needs = [glib, jansson, libm, dependency('nettle', include_type: 'system')]

install_data('openapi.json', install_dir: support_dir)

api = declare_dependency(
  link_with: static_library(
    'api', api_sources, include_directories: top_include, dependencies: api_needs,
  ),
  include_directories: top_include,
  dependencies: api_needs,
)

libcurl = dependency('libcurl', include_type: 'system')

client = declare_dependency(
  link_with: static_library(
    'client', 'client.c', include_directories: top_include, dependencies: [api, libcurl],
  ),
  dependencies: [api, libcurl],
)

subdir('cli')
