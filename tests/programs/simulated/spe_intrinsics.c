/* spu_intrinsics.h against the results that the SPU's instruction set defines. */
#include "spe.h"

#include <float.h>

#define SAME(value, type, ...) CHECK(same((vec_uchar16)(value), (vec_uchar16)(type){ __VA_ARGS__ }))

static int same(vec_uchar16 a, vec_uchar16 b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static volatile vector signed int words = { 1, -2, 0x10000, -0x7fffffff };
static volatile vector signed short halves = { 1, -2, 3, 4, -5, 6, 300, 400 };
static volatile vec_uchar16 bytes = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 252, 253, 254, 255 };
static volatile vector float floats = { 1.5f, -2.75f, 3e9f, 0.25f };

static void check_integers(vec_int4 w, vec_short8 h, vec_uchar16 b)
{
    SAME(spu_add((vec_uint4)w, 2), vec_int4, 3, 0, 0x10002, -0x7ffffffd);
    SAME(spu_sel(w, spu_splats(7), spu_cmpgt(w, 0)), vec_int4, 7, -2, 7, -0x7fffffff);
    SAME(spu_sl(w, (vec_uint4){ 4, 1, 32, 65 }), vec_int4, 16, -4, 0, 2);
    SAME(spu_rlmask(w, -16), vec_int4, 0, 0xffff, 1, 0x8000);
    SAME(spu_rlmaska(w, -40), vec_int4, 0, -1, 0, -1);
    SAME(spu_rl(w, 1), vec_int4, 2, -3, 0x20000, 3);
    SAME(spu_cntlz(w), vec_int4, 31, 0, 15, 0);
    SAME(spu_mulo(h, h), vec_int4, 4, 16, 36, 160000);
    SAME(spu_mule(h, spu_splats((short)2)), vec_int4, 2, 6, -10, 600);
    SAME(spu_extend(h), vec_int4, -2, 4, 6, 400);
    SAME(spu_sumb(b, spu_splats((unsigned char)1)), vec_short8, 4, 6, 4, 22, 4, 38, 4, 1014);
    SAME(spu_genc((vec_uint4)w, (vec_uint4)w), vec_int4, 0, 1, 0, 1);
    SAME(spu_maskw(9), vec_int4, -1, 0, 0, -1);
    CHECK(spu_extract(spu_gather(w), 0) == 9 && spu_extract(spu_insert(5, w, 2), 2) == 5);
    CHECK(spu_extract(spu_absd(b, spu_splats((unsigned char)9)), 15) == 246);
    CHECK(spu_extract(spu_avg(b, spu_splats((unsigned char)255)), 12) == 254);
}

static void check_shuffles(vec_int4 w, vec_uchar16 b)
{
    vec_uchar16 pattern = { 20,   21,   22,   23,   0,    1,    2,    3,
                            0x80, 0x9f, 0xbf, 0x80, 0xc0, 0xc0, 0xdf, 0xc0 };
    SAME(spu_shuffle(w, spu_add(w, w), pattern), vec_int4, -4, 1, 0, -1);
    CHECK(spu_extract(spu_shuffle(b, b, spu_splats((unsigned char)0xe0)), 3) == 0x80);
    SAME(spu_rlqwbyte(w, 4), vec_int4, -2, 0x10000, -0x7fffffff, 1);
    SAME(spu_slqwbyte(w, 8), vec_int4, 0x10000, -0x7fffffff, 0, 0);
    SAME(spu_rlmaskqwbyte(w, -4), vec_int4, 0, 1, -2, 0x10000);
}

static void check_floats(vec_float4 f)
{
    SAME(spu_madd(f, spu_splats(2.0f), spu_splats(1.0f)), vec_float4, 4, -4.5f, 6e9f, 1.5f);
    SAME(spu_convts(f, 1), vec_int4, 3, -5, 0x7fffffff, 0);
    SAME(spu_convtu(f, 0), vec_uint4, 1, 0, 3000000000u, 0);
    SAME(spu_convtf((vec_int4){ 4, -2, 1, 0 }, 2), vec_float4, 1, -0.5f, 0.25f, 0);
    SAME(spu_extend(f), vec_double2, 1.5, 3e9);

    volatile float one = 1, three = 3, large = FLT_MAX, small = FLT_MIN;
    CHECK(one / three == 0x1.555554p-2f && (float)((double)one / three) == 0x1.555556p-2f);
    CHECK(small / three == 0);

    /* The top exponent holds numbers, and the largest of them is what overflows give. */
    volatile union {
        unsigned bits;
        float value;
    } top = { 0x7f800000 }, got;
    got.value = large * three;
    CHECK(got.bits == 0x7fffffff && got.value > top.value);
    CHECK(top.value - top.value == 0 && top.value * small == 4);

    enum { NAN_OPERAND = 1 << 9 };
    volatile union {
        unsigned long long bits;
        double value;
    } nan = { 0xfff8000000012345 };
    CHECK(!(spu_extract(spu_mffpscr(), 1) & NAN_OPERAND));
    nan.value += one;
    CHECK(nan.bits == 0x7ff8000000000000 && (spu_extract(spu_mffpscr(), 1) & NAN_OPERAND));
}

static void run(const char *name)
{
    (void)name;
    check_integers(words, halves, bytes);
    check_shuffles(words, bytes);
    check_floats(floats);
}
