# C with directives. weftcc keeps each file as it is, and translates it for the board.
team_files = files('homes.c', 'team.c', 'team.h', 'turns.c', 'weft_oscar.h')
install_data(team_files, install_dir: support_dir / 'oscar')
