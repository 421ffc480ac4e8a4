sim_engine_sources = files(
  'agenda.c', 'caches.c', 'coroutine.c', 'engine.c', 'heap.c', 'host.c', 'lines.c', 'machine.c',
  'objects.c', 'output.c', 'profile.c', 'run.c', 'switch.c', 'timeline.c', 'transfers.c',
  'libc/clocks.c', 'libc/locks.c', 'libc/memory.c', 'libc/threads.c',
)
sim_cell_sources = files(
  'cell/buffers.c', 'cell/bus.c', 'cell/cell.c', 'cell/channels.c', 'cell/commands.c',
  'cell/doubles.c', 'cell/events.c', 'cell/mailboxes.c', 'cell/queue.c', 'cell/store.c', 'cell/vectors.c',
)
sim_tile_sources = files('tile/homes.c', 'tile/mesh.c', 'tile/tile.c', 'tile/tmc.c')
sim_zynq_sources = files('zynq/fabric.c', 'zynq/zynq.c')
sim_scima_sources = files('scima/bus.c', 'scima/scima.c')
sim_standalone_sources = files('agenda.c', 'heap.c', 'machine.c', 'cell/buffers.c')
sim_headers = files(
  'abi.h', 'agenda.h', 'caches.h', 'coroutine.h', 'engine.h', 'heap.h', 'lines.h', 'machine.h',
  'objects.h', 'output.h', 'profile.h', 'run.h', 'tags.h', 'timeline.h', 'transfers.h',
  'libc/clocks.h', 'libc/memory.h', 'cell/buffers.h', 'cell/cell.h', 'cell/queue.h',
  'sdk/cell/libspe2.h', 'sdk/cell/spu_channels.h', 'libc/locks.h', 'tile/homes.h', 'tile/mesh.h', 'tile/tile.h',
  'tile/ways.h',
  'sdk/tile/tmc/simulated.h', 'sdk/cell/ppu_intrinsics.h',
  'switch.h', 'zynq/fabric.h', '../opencl/host.h', '../opencl/report.h', '../rch/model.h',
  'scima/bus.h', 'sdk/scima/scima.h',
)

# Nothing links this: it gives clang-tidy the flags of these files.
static_library(
  'sim', sim_engine_sources, sim_cell_sources, sim_tile_sources, sim_zynq_sources,
  sim_scima_sources,
  include_directories: [top_include, include_directories('sdk/cell', 'sdk/tile')],
  build_by_default: false,
)

# Simulated programs link one object, by the size of their pointers, with its inner names made local.
sim_variants = {
  '8': {'flags': [], 'sources': sim_engine_sources},
  '4': {
    'flags': ['-m32', '-msse2', '-mfpmath=sse', '-idirafter', '/usr/include/x86_64-linux-gnu'],
    'sources': [
      sim_engine_sources, sim_cell_sources, sim_scima_sources, sim_tile_sources, sim_zynq_sources,
    ],
  },
}
foreach pointer_bytes, variant : sim_variants
  linked = custom_target(
    input: variant['sources'], depend_files: sim_headers,
    output: 'linked' + pointer_bytes + '.o',
    command: [
      clang, variant['flags'], '-std=c17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra',
      get_option('werror') ? ['-Werror'] : [],
      '-I', meson.project_source_root(), '-I', meson.current_source_dir() / 'sdk/cell',
      '-I', meson.current_source_dir() / 'sdk/tile',
      '-fno-pic', '-Wl,--no-pie', '-fvisibility=hidden', '-flto', '-fuse-ld=lld', '-r', '@INPUT@',
      '-o', '@OUTPUT@',
    ],
  )
  custom_target(
    input: linked, output: 'simulator' + pointer_bytes + '.o',
    command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
    install: true, install_dir: support_dir / 'sim', install_mode: 'rw-r--r--',
  )
endforeach

install_subdir('sdk', install_dir: support_dir / 'sim')
