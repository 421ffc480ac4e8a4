# Each folder adds its sources, and the libraries that they need.
compiler_sources = []
# libLLVM exports another version of isl, so the real one must come before it.
isl = dependency('isl', include_type: 'system')
compiler_dependencies = [isl, glib, jansson, meson.get_compiler('c').find_library('m')]

subdir('ir')
subdir('front')
subdir('analysis')
subdir('targets')
subdir('instrument')
subdir('opencl')
subdir('emit')
subdir('affine')
subdir('normalize')
subdir('plan')
subdir('lanes')
subdir('scratchpad')
subdir('homing')
subdir('oscar')
subdir('fabric')

compiler_core = declare_dependency(
  link_with: static_library(
    'compiler', compiler_sources, link_with: instrument_library,
    include_directories: top_include, dependencies: compiler_dependencies,
  ),
  include_directories: top_include, dependencies: compiler_dependencies,
)

subdir('driver')
