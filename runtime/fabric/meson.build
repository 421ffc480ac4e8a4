# A program that has pipelines links these, on the simulator and on the board.
fabric_sources = files('blocks.c', 'buffers.c', 'connection.c', 'launch.c')
fabric_headers = files('blocks.h', 'buffers.h', 'connection.h', 'weft_fabric.h')
install_data(fabric_sources, fabric_headers, install_dir: support_dir / 'fabric')

# Nothing links this: it checks the files, and gives clang-tidy their flags.
static_library('fabric', fabric_sources, include_directories: include_directories('../threads'))
