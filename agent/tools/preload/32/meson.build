# For the boards' simulators. These need a folder of their own to keep the same names.
foreach name, source : preloads
  shared_module(
    name, source, c_args: ['-m32', '-idirafter', '/usr/include/x86_64-linux-gnu'],
    link_args: '-m32', install_dir: support_dir / 'preload/32', kwargs: preload_settings,
  )
endforeach
