/* Programs as bytes that the host can keep. */
#include "runtime/opencl/program.h"

#include <string.h>

/* A binary is this, and then each blob after its size as a uint32_t. */
struct binary_header {
    char magic[8];
    uint32_t version, pointer_bytes, type, blob_count;
    uint32_t checksum; /* of all that follows */
};

static const char binary_magic[8] = "WeftCL\n";

static uint32_t checksum(const unsigned char *bytes, size_t size_bytes)
{
    uint32_t sum = 2166136261u;
    for (size_t i = 0; i < size_bytes; i++)
        sum = (sum ^ bytes[i]) * 16777619u;
    return sum;
}

cl_int binary_read(cl_program program, const unsigned char *bytes, size_t size_bytes)
{
    struct binary_header header;
    if (size_bytes < sizeof header)
        return CL_INVALID_BINARY;
    memcpy(&header, bytes, sizeof header);
    bytes += sizeof header;
    size_bytes -= sizeof header;
    if (memcmp(header.magic, binary_magic, sizeof binary_magic) != 0 ||
        header.version != IMAGE_VERSION || header.pointer_bytes != sizeof(void *) ||
        !header.blob_count || header.checksum != checksum(bytes, size_bytes) ||
        !fabric->is_simulated)
        return CL_INVALID_BINARY;
    program->type = header.type;
    cl_int error = CL_SUCCESS;
    for (uint32_t i = 0, length; !error && i < header.blob_count; i++) {
        if (size_bytes < sizeof length ||
            (memcpy(&length, bytes, sizeof length), length) > size_bytes - sizeof length)
            return CL_INVALID_BINARY;
        error = program_add_blob(program, bytes + sizeof length, length);
        bytes += sizeof length + length;
        size_bytes -= sizeof length + length;
    }
    return error;
}

size_t binary_write(cl_program program, unsigned char *to)
{
    struct binary_header header = { .version = IMAGE_VERSION,
                                    .pointer_bytes = sizeof(void *),
                                    .type = program->type,
                                    .blob_count = (uint32_t)program->blob_count };
    size_t size_bytes = sizeof header;
    for (size_t i = 0; i < program->blob_count; i++) {
        uint32_t length = (uint32_t)program->blobs[i].size_bytes;
        if (to)
            memcpy(mempcpy(to + size_bytes, &length, sizeof length), program->blobs[i].bytes,
                   length);
        size_bytes += sizeof length + length;
    }
    if (to && program->blob_count) {
        memcpy(header.magic, binary_magic, sizeof binary_magic);
        header.checksum = checksum(to + sizeof header, size_bytes - sizeof header);
        memcpy(to, &header, sizeof header);
    }
    return program->blob_count ? size_bytes : 0;
}
