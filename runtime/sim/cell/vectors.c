/* The two SPU instructions that vector C cannot express in one operation. */
#include "runtime/sim/abi.h"

#include <tmmintrin.h>

#define VECTOR_OPERATION SIM_EXPORT __attribute__((target("ssse3")))

/* A pattern byte picks one of the 32 bytes, or gives 0 (10xxxxxx), 0xff (110) or 0x80 (111). */
VECTOR_OPERATION __m128i sim_spu_shuffle(__m128i a, __m128i b, __m128i pattern)
{
    __m128i is_from_b = _mm_cmplt_epi8(_mm_slli_epi16(pattern, 3), _mm_setzero_si128());
    __m128i picked = _mm_or_si128(_mm_andnot_si128(is_from_b, _mm_shuffle_epi8(a, pattern)),
                                  _mm_and_si128(is_from_b, _mm_shuffle_epi8(b, pattern)));
    __m128i constants = _mm_setr_epi8(0, 0, 0, 0, 0, 0, -1, -128, 0, 0, 0, 0, 0, 0, 0, 0);
    __m128i top_bits = _mm_and_si128(_mm_srli_epi16(pattern, 5), _mm_set1_epi8(7));
    return _mm_or_si128(picked, _mm_shuffle_epi8(constants, top_bits));
}

__attribute__((target("ssse3"))) static __m128i sum_bytes_of_words(__m128i bytes)
{
    return _mm_madd_epi16(_mm_maddubs_epi16(bytes, _mm_set1_epi8(1)), _mm_set1_epi16(1));
}

/* The sums of b's words go to the even halfwords, and those of a's to the odd ones. */
VECTOR_OPERATION __m128i sim_spu_sum_bytes(__m128i a, __m128i b)
{
    return _mm_or_si128(sum_bytes_of_words(b), _mm_slli_epi32(sum_bytes_of_words(a), 16));
}
