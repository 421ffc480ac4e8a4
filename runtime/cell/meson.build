ppe_sources = files('ppe_profile.c', 'ppe_scheduler.c', 'ppe_serial.c', 'ppe_writes.c')
ppe_headers = files('ppe_history.h', 'ppe_profile.h', 'ppe_writes.h', 'weft_job.h', 'weft_ppe.h')

# The board's SDK compiles all of these with each program, and weftcc the SPEs'.
install_data(
  ppe_sources, ppe_headers, 'spe_cache.c', 'spe_exact.h', 'spe_keep.c', 'spe_keep.h',
  'spe_main.c', 'spe_measure.c', 'spe_mirror.c', 'spe_sad.h', 'spe_stream.c', 'spe_transfer.c',
  'spe_transfer.h', 'spe_vector.h', 'weft_spe.h',
  install_dir: support_dir / 'cell',
)
