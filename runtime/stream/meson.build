# These are compiled with each program for the PS3 or SCIMA.
install_data('stream.c', 'stream.h', 'weft_stream.h', install_dir: support_dir / 'stream')
