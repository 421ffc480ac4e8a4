/* What the runtime needs of the SPU, for a compiler without clang's vector C. */
#pragma once

#include <spu_channels.h>

#define spu_readch(channel) sim_spu_read_channel(channel)
#define spu_writech(channel, value) sim_spu_write_channel(channel, value)
#define spu_mfcdma64(ls, high, low, size, tag, command)                                            \
    sim_spu_command(ls, (unsigned long long)(high) << 32 | (unsigned)(low), size, tag, command)
#define spu_mfcstat(kind) spu_readch(MFC_RdTagStat)

typedef unsigned char vec_uchar16 __attribute__((vector_size(16)));
typedef unsigned short vec_ushort8 __attribute__((vector_size(16)));

#define spu_or(a, b) ((a) | (b))
#define spu_add(a, b) ((a) + (b))
#define spu_extract(a, lane) ((a)[lane])
#define spu_rlmaskqwbyte spu_slqwbyte /* whose count is negative, for a shift to the right */

static inline vec_uchar16 spu_slqwbyte(vec_uchar16 a, int bytes)
{
    vec_uchar16 shifted = { 0 };
    for (int i = 0; i < 16; i++)
        shifted[i] = i + bytes >= 0 && i + bytes < 16 ? a[i + bytes] : 0;
    return shifted;
}

static inline vec_uchar16 spu_absd(vec_uchar16 a, vec_uchar16 b)
{
    for (int i = 0; i < 16; i++)
        a[i] = a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
    return a;
}

static inline vec_ushort8 spu_sumb(vec_uchar16 a, vec_uchar16 b)
{
    vec_ushort8 sums = { 0 };
    for (int i = 0; i < 16; i++) {
        sums[i / 4 * 2] += b[i];
        sums[i / 4 * 2 + 1] += a[i];
    }
    return sums;
}
