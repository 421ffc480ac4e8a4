/* exp, log, sin and cos on vectors, with the bits of glibc's functions.
 *
 * glibc computes each to within a small part of a unit in the last place, and then rounds. Here the
 * true value is found to about 2^-60. Unless it lies that close to the midpoint between two
 * results, both computations must round the same way. A lane where it does lie close, or whose
 * argument is out of the ordinary, gets all its bits set, and the caller asks the library.
 *
 * Included by weft_vector.h. Tables hold each number as a sum of a high and a low part. */
#pragma once

/* For floats or doubles, in a multiple of eight lanes. */
#define WEFT_TRY(function, x)                                                                      \
    ({                                                                                             \
        __auto_type weft_v = (x);                                                                  \
        _Pragma("unroll") for (int weft_l = 0; weft_l < WEFT_LANES(weft_v); weft_l += 8)           \
            weft_try_lanes(function, (char *)&weft_v + weft_l * sizeof weft_v[0],                  \
                           sizeof weft_v[0]);                                                      \
        weft_v;                                                                                    \
    })
#define weft_try_exp(x) WEFT_TRY(WEFT_EXP, x)
#define weft_try_log(x) WEFT_TRY(WEFT_LOG, x)
#define weft_try_sin(x) WEFT_TRY(WEFT_SIN, x)
#define weft_try_cos(x) WEFT_TRY(WEFT_COS, x)

enum weft_function { WEFT_EXP, WEFT_LOG, WEFT_SIN, WEFT_COS };

#if WEFT_REGISTER_BYTES == 64 && defined __gnu_linux__
#pragma float_control(precise, on, push)
#pragma clang fp contract(off)

typedef WEFT_VECTOR(double, 64) weft_reals;
typedef WEFT_VECTOR(long long, 64) weft_words;

/* high + low, to be trusted in the lanes of `valid`. */
struct weft_estimate {
    weft_reals high, low;
    weft_words valid;
};

#define WEFT_REAL(x) weft_splat(weft_f64(8), x)
#define WEFT_ENTRY(table, index) weft_lookup(weft_f64(8), table, sizeof table, index)
/* Adding this leaves the nearest integer in the low bits. */
#define WEFT_ROUNDER 0x1.8p52

/* 2^(j / 16) */
static const double weft_powers[2][16] = {
    { 0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
      0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
      0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
      0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0 },
    { 0, 0x1.8a62e4adc610bp-54, -0x1.19041b9d78a76p-55, 0x1.9b07eb6c70573p-54,
      0x1.6f46ad23182e4p-55, 0x1.ada0911f09ebcp-55, 0x1.d4397afec42e2p-56, 0x1.6324c054647adp-54,
      -0x1.bdd3413b26456p-54, -0x1.41577ee04992fp-55, 0x1.6e9f156864b27p-54, 0x1.c7c46b071f2bep-56,
      0x1.7a1cd345dcc81p-54, 0x1.11065895048ddp-55, 0x1.2ed02d75b3707p-55, -0x1.e9c23179c2893p-54 },
};

/* For j from 12 to 24: 16 / j as rounded, and minus its logarithm. */
static const double weft_logarithms[3][13] = {
    { 0x1.5555555555555p+0, 0x1.3b13b13b13b14p+0, 0x1.2492492492492p+0, 0x1.1111111111111p+0,
      0x1.0000000000000p+0, 0x1.e1e1e1e1e1e1ep-1, 0x1.c71c71c71c71cp-1, 0x1.af286bca1af28p-1,
      0x1.999999999999ap-1, 0x1.8618618618618p-1, 0x1.745d1745d1746p-1, 0x1.642c8590b2164p-1,
      0x1.5555555555555p-1 },
    { -0x1.269621134e000p-2, -0x1.a93ed3c8ae000p-3, -0x1.1178e8227e000p-3, -0x1.08598b59e4000p-4, 0,
      0x1.f0a30c0118000p-5, 0x1.e27076e2b0000p-4, 0x1.5ff3070a7a000p-3, 0x1.c8ff7c79aa000p-3,
      0x1.1675cababa000p-2, 0x1.4618bc21c6000p-2, 0x1.739d7f6bbd000p-2, 0x1.9f323ecbfa000p-2 },
    { 0x1.1ba1f10522625p-44, 0x1.86a4350562169p-45, -0x1.1e778ce2d07f2p-45, 0x1.7e9dd7009902cp-46,
      0, -0x1.d579e83368e91p-45, -0x1.a2c2c2af0003cp-45, -0x1.8546f183bebf2p-44,
      -0x1.7814f689f8434p-45, 0x1.83c0e731f55c4p-44, -0x1.3e02f484c84ccp-46, 0x1.c7389314feb50p-52,
      -0x1.ecc3525ca2643p-44 },
};

/* sin(j pi / 32) */
static const double weft_sines[2][32] = {
    { 0,
      0x1.917a6bc29b42cp-4,
      0x1.8f8b83c69a60bp-3,
      0x1.294062ed59f06p-2,
      0x1.87de2a6aea963p-2,
      0x1.e2b5d3806f63bp-2,
      0x1.1c73b39ae68c8p-1,
      0x1.44cf325091dd6p-1,
      0x1.6a09e667f3bcdp-1,
      0x1.8bc806b151741p-1,
      0x1.a9b66290ea1a3p-1,
      0x1.c38b2f180bdb1p-1,
      0x1.d906bcf328d46p-1,
      0x1.e9f4156c62ddap-1,
      0x1.f6297cff75cb0p-1,
      0x1.fd88da3d12526p-1,
      0x1.0000000000000p+0,
      0x1.fd88da3d12526p-1,
      0x1.f6297cff75cb0p-1,
      0x1.e9f4156c62ddap-1,
      0x1.d906bcf328d46p-1,
      0x1.c38b2f180bdb1p-1,
      0x1.a9b66290ea1a3p-1,
      0x1.8bc806b151741p-1,
      0x1.6a09e667f3bcdp-1,
      0x1.44cf325091dd6p-1,
      0x1.1c73b39ae68c8p-1,
      0x1.e2b5d3806f63bp-2,
      0x1.87de2a6aea963p-2,
      0x1.294062ed59f06p-2,
      0x1.8f8b83c69a60bp-3,
      0x1.917a6bc29b42cp-4 },
    { 0,
      -0x1.e2718d26ed688p-60,
      -0x1.26d19b9ff8d82p-57,
      -0x1.5d28da2c4612dp-56,
      -0x1.72cedd3d5a610p-57,
      0x1.e0d891d3c6841p-58,
      0x1.b25dd267f6600p-55,
      0x1.8076a2cfdc6b3p-57,
      -0x1.bdd3413b26456p-55,
      -0x1.2c5e12ed1336dp-55,
      0x1.9f630e8b6dac8p-60,
      -0x1.6e0b1757c8d07p-56,
      0x1.457e610231ac2p-56,
      0x1.760b1e2e3f81ep-55,
      0x1.562172a361fd3p-56,
      -0x1.87df6378811c7p-55,
      -0x1.2a27cb0f0d53cp-228,
      -0x1.87df6378811c7p-55,
      0x1.562172a361fd3p-56,
      0x1.760b1e2e3f81ep-55,
      0x1.457e610231ac2p-56,
      -0x1.6e0b1757c8d07p-56,
      0x1.9f630e8b6dac8p-60,
      -0x1.2c5e12ed1336dp-55,
      -0x1.bdd3413b26456p-55,
      0x1.8076a2cfdc6b3p-57,
      0x1.b25dd267f6600p-55,
      0x1.e0d891d3c6841p-58,
      -0x1.72cedd3d5a610p-57,
      -0x1.5d28da2c4612dp-56,
      -0x1.26d19b9ff8d82p-57,
      -0x1.e2718d26ed688p-60 },
};

/* terms[0] + terms[1] x + ... */
WEFT_INLINE weft_reals weft_series(weft_reals x, const double *terms, int count)
{
    weft_reals sum = WEFT_REAL(terms[count - 1]);
#pragma unroll
    for (int n = count - 2; n >= 0; n--)
        sum = weft_fma(sum, x, WEFT_REAL(terms[n]));
    return sum;
}

/* base + a * b + rest, where base is zero or the largest. Only `rest` is rounded. */
WEFT_INLINE struct weft_estimate weft_add_product(weft_reals base, weft_reals a, weft_reals b,
                                                  weft_reals rest)
{
    weft_reals high = weft_fma(a, b, base);
    return (struct weft_estimate){ high, weft_fma(a, b, base - high) + rest };
}

/* 2^(k / 16) exp(r) */
WEFT_INLINE struct weft_estimate weft_estimate_exp(weft_reals x)
{
    static const double terms[] = { 1 / 2.,   1 / 6.,    1 / 24.,   1 / 120.,
                                    1 / 720., 1 / 5040., 1 / 40320. };
    weft_reals shifted = weft_fma(x, WEFT_REAL(0x1.71547652b82fep+4), WEFT_REAL(WEFT_ROUNDER));
    weft_reals k = shifted - WEFT_ROUNDER;
    weft_reals r_high = weft_fma(k, WEFT_REAL(-0x1.62e42fefa39efp-5), x),
               r_low = k * -(0x1.abc9e3b39803fp-60), r = r_high + r_low;
    weft_words j = (weft_words)shifted;
    weft_reals power = WEFT_ENTRY(weft_powers[0], j), power_low = WEFT_ENTRY(weft_powers[1], j);
    weft_reals rest = weft_fma(r * r, weft_series(r, terms, 7), r_low);
    struct weft_estimate y = weft_add_product(
        power, power, r_high, weft_fma(power, rest, weft_fma(power_low, r, power_low)));
    weft_reals scale = (weft_reals)(((j >> 4) + 1023) << 52);
    return (struct weft_estimate){ y.high * scale, y.low * scale, weft_abs(x) < 600 };
}

/* e log 2 + log(j / 16) + log(1 + r) */
WEFT_INLINE struct weft_estimate weft_estimate_log(weft_reals x)
{
    static const double terms[] = { 1 / 3., -1 / 4.,  1 / 5.,  -1 / 6.,  1 / 7.,  -1 / 8.,
                                    1 / 9., -1 / 10., 1 / 11., -1 / 12., 1 / 13., -1 / 14. };
    weft_words exponent = ((weft_words)x - (weft_words)WEFT_REAL(0.75)) >> 52;
    weft_reals m = (weft_reals)((weft_words)x - (exponent << 52));
    weft_reals e = __builtin_convertvector(exponent, weft_reals);
    weft_words j = (weft_words)weft_fma(m, WEFT_REAL(16), WEFT_REAL(WEFT_ROUNDER - 12));
    weft_reals inverse = WEFT_ENTRY(weft_logarithms[0], j), product = m * inverse;
    weft_reals r = product - 1, r_low = weft_fma(m, inverse, -product);
    weft_reals base =
        weft_fma(e, WEFT_REAL(0x1.62e42fefa3800p-1), WEFT_ENTRY(weft_logarithms[1], j));
    weft_reals rest =
        weft_fma(e, WEFT_REAL(0x1.ef35793c76730p-45), WEFT_ENTRY(weft_logarithms[2], j));
    weft_reals linear = base + r, square = r * r;
    rest += (base - linear) + r + weft_fma(r_low, square - r, r_low);
    struct weft_estimate y = weft_add_product(
        linear, r, r * -0.5, weft_fma(square * r, weft_series(r, terms, 12), rest));
    y.valid = (x > 0x1p-1000) & (x < 0x1p1000);
    return y;
}

/* sin(k pi / 32 + r), with k moved on by `phase`. */
WEFT_INLINE struct weft_estimate weft_estimate_sin(weft_reals x, int phase)
{
    static const double odd[] = { -1 / 6., 1 / 120., -1 / 5040., 1 / 362880. };
    static const double even[] = { -1 / 2., 1 / 24., -1 / 720., 1 / 40320. };
    weft_reals shifted = weft_fma(x, WEFT_REAL(0x1.45f306dc9c883p+3), WEFT_REAL(WEFT_ROUNDER));
    weft_reals k = shifted - WEFT_ROUNDER;
    weft_reals r_high = weft_fma(k, WEFT_REAL(-0x1.921fb54442d18p-4), x),
               r_low = k * -(0x1.1a62633145c07p-58), r = r_high + r_low;
    r_low += r_high - r;
    weft_words j = (weft_words)shifted + phase, sign = j >> 5 << 63, cosine_sign = (j & 16) << 59;
    weft_reals sine = WEFT_ENTRY(weft_sines[0], j), sine_low = WEFT_ENTRY(weft_sines[1], j);
    weft_reals cosine = (weft_reals)((weft_words)WEFT_ENTRY(weft_sines[0], j + 16) ^ cosine_sign);
    weft_reals cosine_low =
        (weft_reals)((weft_words)WEFT_ENTRY(weft_sines[1], j + 16) ^ cosine_sign);
    weft_reals square = r * r;
    weft_reals rest = weft_fma(cosine, weft_fma(square * r, weft_series(square, odd, 4), r_low),
                               weft_fma(cosine_low, r, sine_low));
    rest = weft_fma(sine, weft_fma(square, weft_series(square, even, 4), -r * r_low), rest);
    struct weft_estimate y = weft_add_product(sine, cosine, r, rest);
    /* Near a zero, the error of the reduction would show. */
    return (struct weft_estimate){ (weft_reals)((weft_words)y.high ^ sign),
                                   (weft_reals)((weft_words)y.low ^ sign),
                                   (weft_abs(x) < 0x1p19) & (weft_abs(y.high) > 0x1p-20) };
}

WEFT_INLINE struct weft_estimate weft_estimate(enum weft_function function, weft_reals x)
{
    return function == WEFT_EXP   ? weft_estimate_exp(x)
           : function == WEFT_LOG ? weft_estimate_log(x)
                                  : weft_estimate_sin(x, function == WEFT_COS ? 16 : 0);
}

/* Before rounding, glibc's doubles err by up to 0.011, 0.02 and 0.05 units. The margins add ours.
 */
WEFT_INLINE weft_reals weft_try_doubles(enum weft_function function, weft_reals x)
{
    double margin = function == WEFT_EXP ? 0.018 : function == WEFT_LOG ? 0.03 : 0.065;
    struct weft_estimate y = weft_estimate(function, x);
    weft_reals rounded = y.high + y.low, error = y.low - (rounded - y.high);
    weft_words is_sure = weft_fma(error, WEFT_REAL(0.5 / (0.5 - margin)), rounded) == rounded;
    return (weft_reals)((weft_words)rounded | ~(is_sure & y.valid));
}

/* glibc's floats come from polynomials in double, with about these relative errors. That of logf
 * applies only to a part of the result, which is at most 1/16. */
WEFT_INLINE WEFT_VECTOR(int, 32)
    weft_try_floats(enum weft_function function, WEFT_VECTOR(float, 32) x)
{
    typedef WEFT_VECTOR(float, 32) floats;
    typedef WEFT_VECTOR(int, 32) words;
    struct weft_estimate y = weft_estimate(function, __builtin_convertvector(x, weft_reals));
    weft_reals value = y.high + y.low, size = weft_abs(value);
    weft_reals margin = function == WEFT_EXP   ? size * 0x1p-32
                        : function == WEFT_LOG ? weft_lane_min(size, WEFT_REAL(1 / 16.)) * 0x1.8p-25
                                               : size * 0x1.4p-28;
    floats below = __builtin_convertvector(value - margin, floats);
    floats above = __builtin_convertvector(value + margin, floats);
    words is_sure = (below == above) & __builtin_convertvector(y.valid, words);
    return (words)below | ~(function == WEFT_EXP ? is_sure & (weft_abs(x) < 87) : is_sure);
}

WEFT_INLINE void weft_try_lanes(enum weft_function function, char *v, int size)
{
    if (size == 8)
        WEFT_AT(double, 64, v) = weft_try_doubles(function, WEFT_AT(double, 64, v));
    else
        WEFT_AT(int, 32, v) = weft_try_floats(function, WEFT_AT(float, 32, v));
}

#pragma float_control(pop)
#else

WEFT_INLINE void weft_try_lanes(enum weft_function function, char *v, int size)
{
    __builtin_memset(v, -1, 8 * size);
}

#endif
