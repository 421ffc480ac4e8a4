#include "api/digest.h"

#include <nettle/base16.h>

struct digest digest_begin(void)
{
    struct digest digest;
    sha256_init(&digest.state);
    return digest;
}

void digest_add(struct digest *digest, const void *bytes, size_t length)
{
    if (length > 0)
        sha256_update(&digest->state, length, bytes);
}

void digest_write(const struct digest *digest, char text[SHA256_HEX_LENGTH + 1])
{
    uint8_t bytes[SHA256_DIGEST_SIZE];
    struct sha256_ctx state = digest->state; /* Nettle resets it */
    sha256_digest(&state, sizeof bytes, bytes);
    base16_encode_update(text, sizeof bytes, bytes);
    text[SHA256_HEX_LENGTH] = '\0';
}
