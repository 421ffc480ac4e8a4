/* Sums of absolute differences on the SPU's vector unit. */
#ifndef WEFT_SPE_SAD_H
#define WEFT_SPE_SAD_H

#include "weft_spe.h"

#include <spu_intrinsics.h>

/* clang makes these two loads and the shifts of a plain copy; spu-gcc would copy byte by byte. */
WEFT_INLINE vec_uchar16 weft_load_unaligned(const unsigned char *bytes)
{
#ifdef __clang__
    vec_uchar16 all;
    __builtin_memcpy(&all, bytes, sizeof all);
    return all;
#else
    int shift = (int)((unsigned long)bytes % 16);
    vec_uchar16 first = *(const vec_uchar16 *)(bytes - shift);
    vec_uchar16 last = *(const vec_uchar16 *)((unsigned long)(bytes + 15) & ~15UL);
    return spu_or(spu_slqwbyte(first, shift), spu_rlmaskqwbyte(last, shift - 16));
#endif
}

/* Over `rows` rows of 16 bytes; at most 128, or a lane would overflow. */
WEFT_INLINE int weft_sad(const unsigned char *a, int a_step, const unsigned char *b, int b_step,
                         int rows)
{
    const vec_uchar16 nothing = { 0 };
    vec_ushort8 sums = { 0 };
    int total = 0;
    for (int row = 0; row < rows; row += 2, a += 2 * a_step, b += 2 * b_step) {
        vec_uchar16 even = spu_absd(weft_load_unaligned(a), weft_load_unaligned(b)), odd = nothing;
        if (row + 1 < rows)
            odd = spu_absd(weft_load_unaligned(a + a_step), weft_load_unaligned(b + b_step));
        sums = spu_add(sums, spu_sumb(even, odd));
    }
    for (int lane = 0; lane < 8; lane++)
        total += spu_extract(sums, lane);
    return total;
}

#endif
