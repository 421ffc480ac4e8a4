preloads = {'weft-flush': files('flush.c'), 'weft-pin': files('pin.c')}
preload_settings = {
  'name_prefix': '',
  'include_directories': top_include,
  'override_options': ['b_sanitize=none'],
  'install': true,
}
foreach name, source : preloads
  shared_module(name, source, install_dir: support_dir / 'preload', kwargs: preload_settings)
endforeach

subdir('32')
