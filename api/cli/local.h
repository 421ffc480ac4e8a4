/* --local: a daemon of this user's own that lives as long as the command. */
#ifndef API_CLI_LOCAL_H
#define API_CLI_LOCAL_H

/* Its state stays in the user's cache folder, so builds are reused and jobs can be looked up. */
void local_start(char **url, char **token);

#endif
