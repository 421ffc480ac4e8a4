scima_sources = files('scm.c', 'scm_stream.c')
scima_headers = files('weft_scm.h')
install_data(scima_sources, scima_headers, install_dir: support_dir / 'scima')
