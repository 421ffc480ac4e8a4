/* --local: a daemon of this user's own that lives as long as the command. */
#pragma once

/* Its state stays in the user's cache folder, so builds are reused and jobs can be looked up. */
void local_start(char **url, char **token);
