/*
 * What instrumented code shares with the simulator. compiler/instrument/ builds these tables field
 * by field, so every field after the 64-bit counters is as wide as a pointer.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Everything else in the library is made local, so a program may use any name of its own. */
#define SIM_EXPORT __attribute__((visibility("default")))

enum {
    SIM_MAX_L1_SETS = 1024,
    SIM_SHARE_UNIT = 256, /* parts of a cycle in sim_share.cycles */
    SIM_SPE_DATA_ALIGNMENT = 1024,
    /* One byte for each quadword of the address space says what an SPE may do with it. */
    SIM_MAY_READ = 1,
    SIM_MAY_WRITE = 2,
};
#define SIM_RIGHTS_ADDRESS 0xd0000000u

/* What served an access that L1 could not. */
enum miss_source {
    MISS_L2,
    MISS_STREAM,
    MISS_MEMORY,
    MISS_REMOTE, /* another core's cache */
    /* Where each line has a home core, for a line whose home is another: */
    MISS_REMOTE_COPY,   /* this core's L2 */
    MISS_REMOTE_MEMORY, /* memory, by way of the home */
    MISS_SOURCES
};

struct sim_misses {
    uint64_t counts[2][MISS_SOURCES]; /* of reads, then of writes */
    uint64_t variable_stall_cycles;   /* in a model where a source has no fixed price */
};

/* A source line, once for each place where its function was inlined. */
struct sim_line {
    uint64_t cycles, reads, writes;
    struct sim_misses misses;
    const char *file, *function;
    struct sim_line *inlined_at;
    uintptr_t number;
    uintptr_t excluded; /* by WEFT_PROFILE_ONLY */
    uintptr_t object;   /* that this line allocates; 0 until it has */
};

/* What one execution of a basic block adds to a line. */
struct sim_share {
    const uint64_t *executions;
    struct sim_line *line;
    uintptr_t cycles, reads, writes;
};

struct sim_call {
    const uint64_t *executions;
    struct sim_line *line;
    const char *callee;
    uintptr_t priced;
};

struct sim_global {
    const void *address;
    uintptr_t size_bytes;
    const char *name, *file;
    uintptr_t line;
};

/* One for each instrumented object, in the section weftsim_modules. */
struct sim_module {
    struct sim_line *lines;
    uintptr_t line_count;
    const struct sim_share *shares;
    uintptr_t share_count;
    const struct sim_call *calls;
    uintptr_t call_count;
    const struct sim_global *globals;
    uintptr_t global_count;
    const char *const *functions;
    uintptr_t function_count;
};

/* What spe_program_handle_t.elf_image points to. */
struct sim_spe_image {
    int (*entry)(unsigned long long id, unsigned long long argp, unsigned long long envp);
    const char *name;
    const char *data; /* pointers in it hold addresses within it */
    uintptr_t data_bytes, code_bytes;
    const uintptr_t *pointer_offsets;
    uintptr_t pointer_count;
    const struct sim_global *largest; /* the variable to blame when the program does not fit */
};

/* A function of the source as the planner found it, once for itself and once for each callee. */
struct sim_outline {
    const char *function, *file;
    uintptr_t line;
    const char *callee; /* or NULL */
};

/* A number from the target file, named "group.key". */
struct sim_setting {
    const char *name;
    _Alignas(8) long long value;
};

/* The C library's functions that the simulator replaces: a call of NAME goes to weftsim_NAME. */
#define SIM_REPLACED_FUNCTIONS                                                                     \
    "malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc "        \
    "malloc_usable_size strdup strndup mmap mmap64 exit _exit _Exit "                              \
    "clock clock_gettime gettimeofday time timespec_get nanosleep usleep sleep "                   \
    "syscall sysconf get_nprocs sched_getaffinity sched_setaffinity sched_getcpu sched_yield "     \
    "pthread_create pthread_join pthread_detach pthread_exit pthread_self pthread_once "           \
    "pthread_getaffinity_np pthread_setaffinity_np pthread_setname_np "                            \
    "pthread_key_create pthread_key_delete pthread_getspecific pthread_setspecific "               \
    "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_unlock "       \
    "pthread_cond_init pthread_cond_destroy pthread_cond_wait pthread_cond_timedwait "             \
    "pthread_cond_signal pthread_cond_broadcast "                                                  \
    "pthread_barrier_init pthread_barrier_destroy pthread_barrier_wait "                           \
    "pthread_rwlock_init pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_tryrdlock "    \
    "pthread_rwlock_trywrlock pthread_rwlock_unlock "                                              \
    "pthread_spin_init pthread_spin_lock pthread_spin_trylock pthread_spin_unlock "                \
    "sem_init sem_wait sem_trywait sem_timedwait sem_post sem_getvalue "                           \
    "thrd_create thrd_join thrd_detach thrd_exit thrd_current thrd_yield thrd_sleep call_once "    \
    "tss_create tss_delete tss_get tss_set mtx_timedlock cnd_timedwait "                           \
    "mtx_lock mtx_trylock mtx_unlock cnd_wait cnd_signal cnd_broadcast"

/* Weak, because a program's own function of such a name is renamed as well, and must win. */
#define SIM_REPLACES SIM_EXPORT __attribute__((weak))
