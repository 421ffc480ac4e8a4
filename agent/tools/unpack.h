/* weft-unpack FOLDER MAX_BYTES MAX_FILES < ARCHIVE. Any other failure exits with 1. */
#ifndef AGENT_TOOLS_UNPACK_H
#define AGENT_TOOLS_UNPACK_H

#define UNPACK_EXIT_TOO_LARGE 3

#endif
