/* weft-unpack FOLDER MAX_BYTES MAX_FILES < ARCHIVE. Any other failure exits with 1. */
#pragma once

#define UNPACK_EXIT_TOO_LARGE 3
