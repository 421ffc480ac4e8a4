# These are compiled with each program, for the simulator or by the board's SDK.
install_data(
  'ppe_history.h', 'ppe_profile.c', 'ppe_profile.h', 'ppe_scheduler.c', 'ppe_serial.c',
  'ppe_writes.c', 'ppe_writes.h', 'spe_cache.c', 'spe_exact.h', 'spe_keep.c', 'spe_keep.h',
  'spe_main.c', 'spe_measure.c', 'spe_mirror.c', 'spe_sad.h', 'spe_stream.c', 'spe_transfer.c',
  'spe_transfer.h', 'spe_vector.h', 'weft_job.h', 'weft_ppe.h', 'weft_spe.h',
  install_dir: support_dir / 'cell',
)
