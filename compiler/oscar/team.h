/* The files of runtime/oscar, joined into one, since the translator does not follow #include. */
#pragma once

#define TEAM_NAME "weft_team"
/* As in the board's Makefile. */
#define TEAM_FLAGS "-O3", "-fno-strict-aliasing"

/* Its text, with directives, in the arena. `runtime_dir` holds the folder oscar/. */
const char *team_source(const char *runtime_dir);
