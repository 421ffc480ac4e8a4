# For the PS3's SPEs and for SCIMA.
stream_source = files('stream.c')
stream_headers = files('stream.h', 'weft_stream.h')
install_data(stream_source, stream_headers, install_dir: support_dir / 'stream')
