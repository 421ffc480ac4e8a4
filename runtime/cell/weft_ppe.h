/* What generated code calls on the PPE. The calls of weft.h run on the calling thread here. */
#ifndef WEFT_PPE_H
#define WEFT_PPE_H

#ifndef __INT64_TYPE__
#define __INT64_TYPE__ long long
#endif

#include "weft.h"

#ifdef __clang__
#define weft_assume(one, other) (__builtin_assume(one), __builtin_assume(other))
#else
#define weft_assume(one, other) ((void)0)
#endif

struct spe_program_handle;

struct weft_pace {
    double work, ticks;
};

/* See ppe_history.h. It starts as zeros. */
struct weft_history {
    struct weft_pace ppe, spe; /* of pieces */
    double launched_ticks;
    double losing_work; /* the most for which launches have been slower than the PPE */
    int losses;
    double unkept_work; /* the least for which mirrors have been of no use, or 0 */
    int mirror_misses;
    unsigned long long asked_at; /* when the launch under way was found to pay */
};

struct weft_cell_kernel {
    struct spe_program_handle *program;
    int index;           /* in the program's weft_kernels */
    int cores;           /* the most SPEs to use */
    int stack_bytes;     /* that it needs, buffers included */
    float saving;        /* the share of the PPE's time that the SPEs should save; 1 if forced */
    int share_percent;   /* of the iterations, that the PPE should manage meanwhile */
    int is_doubtful;     /* the SPEs may be much slower than that */
    float launch_cycles; /* to run a job */
    float start_cycles;  /* to load a program */
    float ppe_cycles;    /* for one cycle of these estimates */
    /* The PPE's time to fetch again what an iteration on an SPE has written, and the most
     * iterations whose results its cache could have held. */
    float refetch_cycles;
    unsigned cached_iterations;
    int has_mirrors;
    const unsigned char *homes; /* for tasks: those with equal numbers run on one SPE; or NULL */
    struct weft_history history;
};

/* Whether `cycles` of the PPE's work are worth moving. The SPEs are started only once the time that
 * they would have saved makes up for that. */
int weft_cell_pays(struct weft_cell_kernel *kernel, double cycles);

/* Starts the pieces of [lower, upper) on the SPEs, as weft_parallel would cut them. Gives 0, having
 * run nothing, if the SPEs cannot be had. `journal` may be NULL for a kernel without mirrors. */
int weft_cell_start(struct weft_cell_kernel *kernel, const void *context, unsigned bytes,
                    weft_index lower, weft_index upper, weft_index grain,
                    enum weft_schedule schedule, double cycles, void *journal);
/* Then this serves them. It gives 1 with a piece for the caller to run, or 0 once all have run. */
int weft_cell_serve(weft_index *first, weft_index *end);

/* A journal lists what is written between launches, so that the SPEs know what their mirrors have
 * lost. Each write is noted before it happens: the bytes [low, high) after an address. */
enum { WEFT_JOURNAL_BYTES = 272 };
void weft_journal_open(void *journal);
void weft_will_write(void *journal, unsigned base, long long low, long long high);
#define weft_will_write_anything(journal) weft_will_write(journal, 0, 0, ~0U)
/* Stands before each parallel statement, followed by what its pieces write, once for each array. */
void weft_will_launch(void *journal);
void weft_pieces_will_write(void *journal, unsigned base, long long low, long long high);
#define weft_pieces_will_write_anything(journal) weft_pieces_will_write(journal, 0, 0, ~0U)

/* A number that has not been given before, for a time in which some memory does not change. */
unsigned long long weft_new_era(void);

#endif
