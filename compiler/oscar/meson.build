# The emitter reads installed files, so it is built with the driver.
oscar_emitter = files('emit.c', 'team.c')

compiler_sources += files(
  'tokens.c',
  'translate.c',
)
