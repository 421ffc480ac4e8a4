/* A thread's floating-point modes and exception flags, which work takes along to another thread. */
#pragma once

#include <stdint.h>

#if defined __SSE2__

/* The SSE unit's control register, and above it the x87 unit's. The C library reports a flag that
 * either unit has raised. */
typedef uint32_t float_modes;

enum { FLOAT_FLAGS = 0x3f };

static inline uint32_t sse_state(void)
{
    uint32_t state;
    __asm__ volatile("stmxcsr %0" : "=m"(state) : : "memory");
    return state;
}

static inline void sse_set_state(uint32_t state)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

static inline float_modes float_modes_get(void)
{
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87) : : "memory");
    return (uint32_t)x87 << 16 | (sse_state() & 0xffff);
}

static inline unsigned x87_flags(void)
{
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=m"(status) : : "memory");
    return status & FLOAT_FLAGS;
}

/* Leaves no flag raised but those that came with the modes. */
static inline void float_modes_set(float_modes modes)
{
    if (x87_flags())
        __asm__ volatile("fnclex" : : : "memory");
    if (modes == float_modes_get())
        return;
    uint16_t x87 = modes >> 16;
    __asm__ volatile("fldcw %0" : : "m"(x87) : "memory");
    sse_set_state(modes & 0xffff);
}

static inline unsigned float_flags_get(void)
{
    return (sse_state() & FLOAT_FLAGS) | x87_flags();
}

static inline void float_flags_raise(unsigned flags)
{
    uint32_t state = sse_state();
    if (flags & ~state)
        sse_set_state(state | flags);
}

#else

#include <fenv.h>

typedef fenv_t float_modes;

static inline float_modes float_modes_get(void)
{
    fenv_t modes;
    fegetenv(&modes);
    return modes;
}

static inline void float_modes_set(float_modes modes)
{
    fesetenv(&modes);
}

static inline unsigned float_flags_get(void)
{
    return fetestexcept(FE_ALL_EXCEPT);
}

static inline void float_flags_raise(unsigned flags)
{
    if (flags & ~float_flags_get())
        feraiseexcept(flags);
}

#endif
