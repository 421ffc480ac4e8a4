/* Limits that the daemon, the agents and the clients share. docs/api.md lists them. */
#pragma once

#define KIB 1024LL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Requests. */
#define LIMIT_BLOB_BYTES (2 * GIB)    /* one blob, and one multipart body */
#define LIMIT_SOURCE_BYTES (64 * MIB) /* one source file or archive, as sent */
#define LIMIT_JSON_BYTES (16 * MIB)   /* a JSON body */
#define LIMIT_JSON_DEPTH 32           /* nesting of a JSON body */
#define LIMIT_FIELD_BYTES (64 * KIB)  /* one text field */
#define LIMIT_FILES 1000              /* sources, and inputs, named by one job */
#define LIMIT_NAME_BYTES 255          /* a file's relative path */
#define LIMIT_WORDS 256               /* of args, cflags, tags or labels */
#define LIMIT_WAIT_S 3600             /* one wait= */

/* Source archives, once expanded. */
#define LIMIT_ARCHIVE_BYTES (512 * MIB)
#define LIMIT_ARCHIVE_FILES 20000

/* Runs. */
#define DEFAULT_TIMEOUT_S 60
#define LIMIT_TIMEOUT_S 86400
#define DEFAULT_MEMORY_MB 2048
#define LEAST_MEMORY_MB 16
#define LIMIT_MEMORY_MB (1024 * 1024)
#define LIMIT_CORES 1024
#define DEFAULT_TRACE_LIMIT 10000000
#define LIMIT_TRACE_LIMIT 40000000
#define LIMIT_OUTPUT_BYTES (64 * MIB)       /* each of stdout and stderr */
#define LIMIT_INLINE_BYTES (64 * KIB)       /* of each stream, in the job itself */
#define LIMIT_LIVE_OUTPUT_BYTES (256 * KIB) /* of each stream, sent while it runs */
#define LIMIT_ARTIFACTS 2000
#define LIMIT_SMALL_BLOB_BYTES (64 * KIB) /* one that is kept in the database */
#define LIMIT_ENCLOSED_BYTES (256 * KIB)  /* of the small blobs that come within a result */

#define LIMIT_AGENT_BOARDS 256
