opencl_sources = files(
  'absent.c', 'binary.c', 'build.c', 'builtin.c', 'coherence.c', 'compiler.c', 'context.c',
  'descriptor.c', 'device.c', 'event.c', 'icd.c', 'kernel.c', 'launch.c', 'memory.c', 'object.c',
  'pipe.c', 'program.c', 'schedule.c', 'spans.c', 'transfer.c', 'uio.c',
)
opencl_simulator_sources = rch_model_sources + files(
  'sim/bursts.c', 'sim/module.c', 'sim/nested.c', 'sim/pipes.c', 'sim/print.c', 'sim/simulator.c',
  '../sim/switch.c',
)
opencl_headers = rch_headers + files(
  'descriptor.h', 'fabric.h', 'host.h', 'image.h', 'library.h', 'program.h', 'report.h',
  'services.h', 'spans.h', 'sim/simulator.h',
)
opencl_dir = support_dir / 'opencl'

# The installable client driver. Its calls stay its own although the loader has the same names, and
# its thread outlasts a dlclose.
opencl_driver = shared_module(
  'weft-opencl', opencl_sources, opencl_simulator_sources, 'host_posix.c',
  include_directories: top_include, c_args: '-DWEFT_FABRIC_SIMULATOR',
  dependencies: dependency('threads'), gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-Bsymbolic,-z,nodelete', install: true, install_dir: opencl_dir,
)
configure_file(
  input: 'weft.icd.in', output: 'weft.icd',
  configuration: {'library': get_option('prefix') / opencl_dir / 'libweft-opencl.so'},
  install_dir: get_option('sysconfdir') / 'OpenCL' / 'vendors',
)

# Simulated programs and the board's link an archive of one object, in which only the API is global.
opencl_variants = {
  'sim': {
    'flags': [
      '-m32', '-msse2', '-mfpmath=sse', '-idirafter', '/usr/include/x86_64-linux-gnu',
      '-DWEFT_FABRIC_SIMULATOR',
    ],
    'sources': opencl_simulator_sources,
  },
  'arm': {
    'flags': ['--target=arm-linux-gnueabihf', '-mcpu=cortex-a9', '-D_FILE_OFFSET_BITS=64'],
    'sources': files('host_posix.c'),
  },
}
foreach name, variant : opencl_variants
  linked = custom_target(
    input: opencl_sources + variant['sources'], depend_files: opencl_headers,
    output: 'linked-' + name + '.o',
    command: [
      clang, variant['flags'], '-std=c17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra',
      '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
      get_option('werror') ? ['-Werror'] : [], '-I', meson.project_source_root(),
      '-fno-pic', '-Wl,--no-pie', '-fuse-ld=lld', '-r', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  hidden = custom_target(
    input: linked, output: 'opencl-' + name + '.o',
    command: [
      find_program('llvm-objcopy-19'), '--wildcard', '--keep-global-symbol=cl[A-Z]*', '@INPUT@',
      '@OUTPUT@',
    ],
  )
  custom_target(
    input: hidden, output: 'libOpenCL-' + name + '.a',
    command: [find_program('llvm-ar-19'), 'rcsD', '@OUTPUT@', '@INPUT@'],
    install: true, install_dir: opencl_dir, install_mode: 'rw-r--r--',
  )
endforeach

install_data('image.h', 'services.h', install_dir: opencl_dir / 'include/runtime/opencl')
