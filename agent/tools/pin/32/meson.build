# For the boards' simulators. It needs a folder of its own to keep the same name.
shared_module(
  'weft-pin', pin_source, c_args: ['-m32', '-idirafter', '/usr/include/x86_64-linux-gnu'],
  link_args: '-m32', install_dir: support_dir / 'pin/32', kwargs: pin_settings,
)
