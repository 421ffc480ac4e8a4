/* SHA-256 of files' contents. Nettle uses the processor's instructions for it, and GLib does not.
 */
#pragma once

#include "api/text.h"

#include <nettle/sha2.h>

struct digest {
    struct sha256_ctx state;
};

struct digest digest_begin(void);
void digest_add(struct digest *digest, const void *bytes, size_t length);

/* Writes that of the bytes so far, in hex. */
void digest_write(const struct digest *digest, char text[SHA256_HEX_LENGTH + 1]);
