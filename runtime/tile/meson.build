# board.c includes the others. The board's SDK compiles it with each program.
tile_source = files('board.c')
tile_parts = files('counters.c', 'meeting.c', 'oscar.h', 'placement.c', 'tiles.c', 'tiles.h')
install_data(tile_source, tile_parts, install_dir: support_dir / 'tile')
