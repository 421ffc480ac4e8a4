pin_source = files('pin.c')
pin_settings = {
  'name_prefix': '',
  'include_directories': top_include,
  'override_options': ['b_sanitize=none'],
  'install': true,
}
shared_module(
  'weft-pin', pin_source, install_dir: support_dir / 'pin', kwargs: pin_settings,
)

subdir('32')
