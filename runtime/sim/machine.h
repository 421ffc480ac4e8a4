/* The simulated machine: its settings, its model, and where things lie in the address space. */
#pragma once

#include "runtime/sim/abi.h"

#include <errno.h>
#include <stdbool.h>

/*
 * Fixed addresses make cache behaviour repeat from run to run. The arena holds the heap, the
 * program's own mappings and the stacks, in that order.
 */
#if UINTPTR_MAX > UINT32_MAX
#define ARENA_HEAP 0x100000000u
#define ARENA_MAPPINGS 0x2000000000u
#define ARENA_STACKS 0x3000000000u
#define ARENA_END 0x3f00000000u
#define MAIN_STACK_BYTES (256u << 20)
#else
#define ARENA_HEAP 0x40000000u
#define ARENA_MAPPINGS 0x70000000u
#define ARENA_STACKS 0x80000000u
#define ARENA_END 0xb0000000u
#define MAIN_STACK_BYTES (64u << 20)
#endif

enum { PAGE_BYTES = 4096 };

#ifdef __i386__
#define IN_REGISTERS __attribute__((regparm(3)))
#else
#define IN_REGISTERS
#endif

struct core;
struct output;

/* A kind of machine. Only `add_cores` is required. */
struct model {
    void (*add_cores)(void);
    /* In place of the coherent caches: serves an access within one L1 line, and returns its stall.
     */
    IN_REGISTERS uint32_t (*access)(uintptr_t address, bool is_write, struct sim_line *place);
    /* The accesses that follow are this core's. */
    void (*select)(const struct core *core);
    /* A core has allocated a block, or has become the one that runs on a stack. */
    void (*place)(uintptr_t address, size_t size_bytes, bool is_stack, const struct core *core);
    /* The run has ended, and its records are about to be written. */
    void (*finish)(void);
    /* Add fields to a core's row of the profile, and to the profile. */
    void (*describe_core)(struct output *profile, const struct core *core);
    void (*describe)(struct output *profile);
};

/* The generated description: two lists that end with a NULL name, and the model. */
extern SIM_EXPORT const struct sim_setting weftsim_settings[];
extern SIM_EXPORT const struct sim_outline weftsim_outline[];
extern SIM_EXPORT const struct model *const weftsim_model;

/* Ends the run if the target file lacks the setting. */
long long machine_setting(const char *name);
long long machine_setting_or(const char *name, long long otherwise);

double machine_cycles_to_ns(uint64_t cycles);
uint64_t machine_ns_to_cycles(double ns);

/* Maps zeroed pages at exactly `address`; false if they are taken or memory is short. */
bool machine_map(uintptr_t address, size_t size_bytes, int protection);

/* Zeroed memory for the simulator's own use. Ends the run if there is none. */
void *machine_alloc(size_t size_bytes);

/* Makes room in a growing array for the element at index `count`. */
void *machine_grow(void *array, size_t *capacity, size_t count, size_t element_bytes);

/* Ends the run because the simulator itself cannot go on. */
_Noreturn void machine_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

extern const struct sim_module __start_weftsim_modules[] __attribute__((weak));
extern const struct sim_module __stop_weftsim_modules[] __attribute__((weak));

#define FOR_EACH_MODULE(module)                                                                    \
    for (const struct sim_module *module = __start_weftsim_modules;                                \
         module < __stop_weftsim_modules; module++)

static inline int fail_with(int error)
{
    errno = error;
    return -1;
}

static inline uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}
